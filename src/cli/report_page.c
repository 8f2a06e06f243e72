/* Laying out the report. It needs no script and no other file. */
#include "cli/report_page.h"

#include <math.h>

#include "cli/report_charts.h"
#include "cli/units.h"

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1d2630;--soft:#5b6773;--line:#d9dee3;--paper:#fff;--blue:#0072b2;"
    "--warn:#b84d00}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ec;--soft:#9aa6b2;--line:#39424b;--paper:#161b20;"
    "--blue:#56b4e9;--warn:#f0a050}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:1000px;"
    "margin:24px auto;padding:0 16px}\n"
    "h1{font-size:24px;margin:0}h2{font-size:18px;margin:28px 0 4px}p{color:var(--soft);margin:4px 0 10px}\n"
    "section{overflow-x:auto}summary{cursor:pointer;color:var(--soft);margin-top:8px}\n"
    "table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:4px 8px;text-align:right;white-space:nowrap;border-bottom:1px solid var(--line)}\n"
    "thead th{color:var(--soft)}tbody th{font-weight:400}th:first-child,.left{text-align:left}\n"
    ".wide{width:100%}code{white-space:pre-wrap;overflow-wrap:anywhere}mark{background:none;color:var(--warn)"
    "}\n"
    ".plots{display:flex;flex-wrap:wrap;gap:0 20px}.plot{flex:1 1 340px;max-width:560px}\n"
    "text{font-size:12px;fill:var(--soft)}.title{font-size:14px;font-weight:600;fill:var(--ink)}\n"
    ".grid{stroke:var(--line)}.ideal{fill:none;stroke:var(--soft);stroke-dasharray:5 4;stroke-width:1.5}\n"
    ".measured{fill:none;stroke:var(--blue);stroke-width:2}.point{fill:var(--blue)}\n"
    ".crowded{fill:var(--paper);stroke:var(--warn);stroke-width:2}\n"
    ".bar{display:block;width:100%;min-width:200px;height:18px}\n"
    ".shares{width:110px;height:24px;margin-right:8px;vertical-align:middle;fill:var(--blue)}\n"
    ".legend i{display:inline-block;width:11px;height:11px;margin-right:5px}.legend "
    "span{margin-right:14px}\n";

typedef struct {
    Html html;
    const RunStats *runs, *end;
    Names phases; /* of all runs */
} Report;

static const char *crowding_mark(const RunStats *run) {
    return run_is_oversubscribed(run) ? "<mark title='more ranks than cores'>&nbsp;○</mark>" : "";
}

static void begin_section(Html *html, const char *title, const char *explanation) {
    html_put(html, "<section><h2>%s</h2><p>%s</p>\n", title, explanation);
}

/* For tables with a row per run. The caller adds its own headings, and then calls begin_rows(). */
static void begin_table(Html *html) {
    html_put(html, "<table><thead><tr><th>Run</th><th>Ranks</th>");
}

static void begin_rows(Html *html) {
    html_put(html, "</tr></thead><tbody>\n");
}

static void begin_row(Html *html, const RunStats *run) {
    html_put(html, "<tr>");
    html_element(html, "th", run->path);
    html_put(html, "<td>%s%s</td>", figure_count(run->ranks).text, crowding_mark(run));
}

static void put_figure(Html *html, Figure figure) {
    html_element(html, "td", figure.text);
}

static void put_series_table(Html *html, const Series *series) {
    begin_table(html);
    html_put(html,
             "<th>Cores</th><th>Rows</th><th>Time</th><th>Speed-up</th><th>Ideal</th><th>Efficiency</th>");
    begin_rows(html);
    for (size_t i = 0; i < series->count; i++) {
        const RunStats *run = series->runs[i];
        begin_row(html, run);
        put_figure(html, figure_count(run->cores));
        put_figure(html, figure_count(run->rows_read));
        put_figure(html, figure_seconds(run->seconds));
        html_put(html, "<td>%.2f×</td><td>%.2f×</td><td>%.0f%%</td></tr>\n", series_speedup(series, i),
                 series_ideal(series, i), 100 * series_efficiency(series, i));
    }
    html_put(html, "</tbody></table>");
}

static void put_series(Html *html, const Series *series) {
    const RunStats *first = series->runs[0];
    html_put(html, "<section><h2>%s scaling: ", series->weak ? "Weak" : "Strong");
    html_text(html, first->job);
    html_put(html, "</h2><p>%s rows %s. Speed-up is in rows per second, against the run on %s rank%s.</p>\n",
             figure_count(series->weak ? first->rows_read / first->ranks : first->rows_read).text,
             series->weak ? "per rank" : "in all", figure_count(first->ranks).text, plural(first->ranks));
    html_put(html, "<div class='plots'>");
    chart_speedup(html, series);
    chart_efficiency(html, series);
    html_put(html, "</div>");
    put_series_table(html, series);
    html_put(html, "</section>\n");
}

static void put_phase_table(Report *report) {
    Html *html = &report->html;
    html_put(html, "<details><summary>Each phase in seconds: mean (least – most)</summary>");
    begin_table(html);
    for (size_t i = 0; i < report->phases.count; i++)
        html_element(html, "th", report->phases.items[i]);
    begin_rows(html);
    for (const RunStats *run = report->runs; run < report->end; run++) {
        begin_row(html, run);
        for (size_t i = 0; i < report->phases.count; i++) {
            html_put(html, "<td>");
            for (const RunPhase *phase = run->phases; phase < run->phases + run->phase_count; phase++)
                if (phase_index(&report->phases, phase->name) == i)
                    html_put(html, "%.3f<br>(%.3f – %.3f)", phase->mean, phase->min, phase->max);
            html_put(html, "</td>");
        }
        html_put(html, "</tr>\n");
    }
    html_put(html, "</tbody></table></details>");
}

/* Lists the phases, and returns the length of the longest bar. */
static double survey_phases(Report *report) {
    double longest = 0;
    for (const RunStats *run = report->runs; run < report->end; run++) {
        double sum = 0;
        for (const RunPhase *phase = run->phases; phase < run->phases + run->phase_count; phase++) {
            sum += phase->mean;
            if (phase_index(&report->phases, phase->name) == report->phases.count)
                (void)names_add(report->html.env, &report->phases, phase->name);
        }
        longest = fmax(longest, fmax(sum, run->seconds));
    }
    return longest;
}

static void put_phases(Report *report) {
    Html *html = &report->html;
    double longest = survey_phases(report);
    begin_section(html, "Time by phase", "The mean over the ranks, with all runs on one scale.");
    chart_phase_legend(html, &report->phases);
    begin_table(html);
    html_put(html, "<th>Time</th><th class='wide left'>Phases</th>");
    begin_rows(html);
    for (const RunStats *run = report->runs; run < report->end; run++) {
        begin_row(html, run);
        put_figure(html, figure_seconds(run->seconds));
        html_put(html, "<td>");
        chart_phases(html, run, &report->phases, longest);
        html_put(html, "</td></tr>\n");
    }
    html_put(html, "</tbody></table>");
    put_phase_table(report);
    html_put(html, "</section>\n");
}

static void put_balance(Report *report) {
    static const char *const titles[SHARE_COUNT] = {"Busy time", "Rows read", "Bytes received",
                                                    "Peak memory"};
    Html *html = &report->html;
    begin_section(html, "Balance across ranks",
                  "A column for each rank. The figure is the largest share over the mean: 1.00 is even.");
    begin_table(html);
    for (RankMeasure share = 0; share < SHARE_COUNT; share++)
        html_element(html, "th", titles[share]);
    begin_rows(html);
    for (const RunStats *run = report->runs; run < report->end; run++) {
        begin_row(html, run);
        for (RankMeasure share = 0; share < SHARE_COUNT; share++) {
            html_put(html, "<td>");
            chart_shares(html, run, share);
            html_put(html, "%.2f</td>", run_imbalance(run, share));
        }
        html_put(html, "</tr>\n");
    }
    html_put(html, "</tbody></table></section>\n");
}

static void put_totals(Report *report) {
    Html *html = &report->html;
    begin_section(html, "Work done", "Totals over all ranks. Peak memory is that of the largest rank.");
    begin_table(html);
    html_put(html, "<th>Rows</th><th>Rows/s</th><th>Read</th><th>Shuffled</th><th>Messages</th>"
                   "<th>Spilled</th><th>Peak memory</th>");
    begin_rows(html);
    for (const RunStats *run = report->runs; run < report->end; run++) {
        begin_row(html, run);
        put_figure(html, figure_count(run->rows_read));
        put_figure(html, figure_count((uint64_t)fmin((double)run->rows_read / run->seconds, 0x1p63)));
        put_figure(html, figure_bytes((double)run->bytes_read));
        put_figure(html, figure_bytes((double)run->bytes_shuffled));
        put_figure(html, figure_count(run->messages));
        put_figure(html, figure_bytes((double)run->bytes_spilled));
        put_figure(html, figure_bytes((double)run->peak_memory));
        html_put(html, "</tr>\n");
    }
    html_put(html, "</tbody></table></section>\n");
}

static void put_setups(Report *report) {
    Html *html = &report->html;
    begin_section(html, "Set-up", "Cores are the distinct CPUs that the ranks could use.");
    begin_table(html);
    html_put(html,
             "<th>Nodes</th><th>Cores</th><th>Kernels</th><th>Strategy</th><th class='left'>Command</th>");
    begin_rows(html);
    for (const RunStats *run = report->runs; run < report->end; run++) {
        begin_row(html, run);
        put_figure(html, figure_count(run->nodes));
        put_figure(html, figure_count(run->cores));
        html_element(html, "td", run->isa);
        html_element(html, "td", run->strategy);
        html_put(html, "<td class='wide left'>");
        html_element(html, "code", run->command);
        html_put(html, "</td></tr>\n");
    }
    html_put(html, "</tbody></table></section>\n");
}

static void put_head(Report *report, size_t series_count) {
    Html *html = &report->html;
    html_put(html,
             "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
             "<meta name='viewport' content='width=device-width,initial-scale=1'>"
             "<title>mpjoin report</title>\n<style>%s</style></head>\n<body><h1>mpjoin report</h1>\n",
             style);
    size_t count = (size_t)(report->end - report->runs), crowded = 0;
    for (const RunStats *run = report->runs; run < report->end; run++)
        crowded += run_is_oversubscribed(run);
    html_put(html, "<p>%zu run%s. Times leave out the start of MPI.", count, plural(count));
    if (crowded)
        html_put(html,
                 " <mark>○ marks the %zu with more ranks than cores</mark>, where time says little about "
                 "scaling.",
                 crowded);
    if (!series_count)
        html_put(html, " To plot scaling, give runs of one job on different numbers of ranks, with the same "
                       "rows in all or per rank.");
    html_put(html, "</p>\n");
}

bool report_page(Env *env, const RunStats *runs, size_t count, Buffer *page) {
    Series *series;
    size_t series_count;
    TRY(series_find(env, runs, count, &series, &series_count));
    Report report = {.html.env = env, .runs = runs, .end = runs + count};
    put_head(&report, series_count);
    for (size_t i = 0; i < series_count; i++)
        put_series(&report.html, &series[i]);
    put_phases(&report);
    put_balance(&report);
    put_totals(&report);
    put_setups(&report);
    html_put(&report.html, "</body></html>\n");
    *page = report.html.bytes;
    return !env_failed(env);
}
