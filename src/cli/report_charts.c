/* Drawing the report's plots. */
#include "cli/report_charts.h"

#include <math.h>
#include <string.h>

#include "cli/units.h"

static constexpr int WIDTH = 480;
static constexpr int HEIGHT = 280;
static constexpr int LEFT = 56;
static constexpr int RIGHT = WIDTH - 20;
static constexpr int TOP = 34;
static constexpr int BOTTOM = HEIGHT - 44;

typedef double Measure(const Series *series, size_t index);

/* A measure against the number of ranks, which is always on a logarithmic scale. */
typedef struct {
    const Series *series;
    const char *title;
    Measure *measured, *ideal;
    bool logarithmic; /* then `low`, `high` and `step` are powers of two; else the values are percentages */
    double low, high, step;
} Plot;

static double x_of(const Plot *plot, size_t index) {
    double span = log(series_ideal(plot->series, plot->series->count - 1));
    return LEFT + 12 + (RIGHT - LEFT - 24) * log(series_ideal(plot->series, index)) / span;
}

static double y_of(const Plot *plot, double value) {
    double height = plot->logarithmic ? log2(value) : value;
    return BOTTOM - (BOTTOM - TOP) * (height - plot->low) / (plot->high - plot->low);
}

static void draw_axes(Html *html, const Plot *plot) {
    for (int tick = 0; tick <= lround((plot->high - plot->low) / plot->step); tick++) {
        double height = plot->low + tick * plot->step, value = plot->logarithmic ? exp2(height) : height;
        double y = y_of(plot, value);
        html_put(html, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        html_put(html, "<text x='%d' y='%.1f' text-anchor='end'>%.*g%s</text>", LEFT - 6, y + 4,
                 value < 1 ? 2 : 6, plot->logarithmic ? value : 100 * value, plot->logarithmic ? "×" : "%");
    }
    double free_from = 0;
    for (size_t i = 0; i < plot->series->count; i++) {
        if (x_of(plot, i) < free_from) continue;
        free_from = x_of(plot, i) + 30;
        html_put(html, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>", x_of(plot, i), BOTTOM + 18,
                 figure_count(plot->series->runs[i]->ranks).text);
    }
    html_put(html, "<text x='%d' y='%d' text-anchor='middle'>ranks</text>", (LEFT + RIGHT) / 2, HEIGHT - 6);
}

static void draw_line(Html *html, const Plot *plot, const char *style, Measure *measure) {
    html_put(html, "<polyline class='%s' points='", style);
    for (size_t i = 0; i < plot->series->count; i++)
        html_put(html, "%.1f,%.1f ", x_of(plot, i), y_of(plot, measure(plot->series, i)));
    html_put(html, "'/>");
}

static void draw_plot(Html *html, const Plot *plot) {
    html_put(html, "<svg class='plot' viewBox='0 0 %d %d' role='img' aria-label='%s by ranks'>", WIDTH,
             HEIGHT, plot->title);
    html_put(html, "<text class='title' x='%d' y='18'>%s</text>", LEFT, plot->title);
    html_put(html, "<path class='ideal' d='M%d 14h26'/><text x='%d' y='18' text-anchor='end'>ideal</text>",
             RIGHT - 62, RIGHT);
    draw_axes(html, plot);
    draw_line(html, plot, "ideal", plot->ideal);
    draw_line(html, plot, "measured", plot->measured);
    for (size_t i = 0; i < plot->series->count; i++) {
        const RunStats *run = plot->series->runs[i];
        html_put(html, "<circle class='%s' cx='%.1f' cy='%.1f' r='4.5'><title>%s</title></circle>",
                 run_is_oversubscribed(run) ? "crowded" : "point", x_of(plot, i),
                 y_of(plot, plot->measured(plot->series, i)), figure_seconds(run->seconds).text);
    }
    html_put(html, "</svg>\n");
}

void chart_speedup(Html *html, const Series *series) {
    Plot plot = {series, "Speed-up", series_speedup, series_ideal, .logarithmic = true};
    for (size_t i = 0; i < series->count; i++) {
        plot.low = fmin(plot.low, floor(log2(series_speedup(series, i))));
        plot.high = fmax(plot.high, ceil(log2(fmax(series_speedup(series, i), series_ideal(series, i)))));
    }
    plot.step = ceil((plot.high - plot.low) / 8);
    plot.high = plot.low + plot.step * ceil((plot.high - plot.low) / plot.step);
    draw_plot(html, &plot);
}

static double perfect(const Series *, size_t) {
    return 1;
}

void chart_efficiency(Html *html, const Series *series) {
    double most = 1;
    for (size_t i = 0; i < series->count; i++)
        most = fmax(most, series_efficiency(series, i));
    Plot plot = {series, "Efficiency", series_efficiency, perfect, .step = 0.25 * ceil(most / 2)};
    plot.high = plot.step * ceil(most / plot.step);
    draw_plot(html, &plot);
}

size_t phase_index(const Names *phases, const char *name) {
    size_t index = 0;
    while (index < phases->count && strcmp(phases->items[index], name) != 0)
        index++;
    return index;
}

static const char *phase_colour(size_t index) {
    static const char *const colours[] = {"#8c96a0", "#e69f00", "#0072b2", "#009e73", "#d55e00",
                                          "#56b4e9", "#cc79a7", "#d8c92e", "#6a4c93", "#7a5230"};
    return colours[index % COUNT_OF(colours)];
}

void chart_phase_legend(Html *html, const Names *phases) {
    html_put(html, "<p class='legend'>");
    for (size_t i = 0; i < phases->count; i++) {
        html_put(html, "<i style='background:%s'></i>", phase_colour(i));
        html_element(html, "span", phases->items[i]);
    }
    html_put(html, "</p>\n");
}

void chart_phases(Html *html, const RunStats *run, const Names *phases, double seconds) {
    html_put(html, "<svg class='bar' viewBox='0 0 1000 1' preserveAspectRatio='none' role='img' "
                   "aria-label='Time by phase'>");
    double x = 0;
    for (const RunPhase *phase = run->phases; phase < run->phases + run->phase_count; phase++) {
        double width = 1000 * phase->mean / seconds;
        html_put(html, "<rect x='%.2f' width='%.2f' height='1' fill='%s'><title>", x, width,
                 phase_colour(phase_index(phases, phase->name)));
        html_text(html, phase->name);
        html_put(html, ": %s</title></rect>", figure_seconds(phase->mean).text);
        x += width;
    }
    html_put(html, "</svg>");
}

void chart_shares(Html *html, const RunStats *run, RankMeasure share) {
    double largest = run_largest_share(run, share);
    html_put(html,
             "<svg class='shares' viewBox='0 0 %ju 100' preserveAspectRatio='none' role='img' "
             "aria-label='Share of each rank'><path d='",
             (uintmax_t)run->ranks);
    const char *width = run->ranks <= 64 ? ".85" : "1"; /* gaps between many columns would only blur them */
    for (size_t rank = 0; largest > 0 && rank < run->ranks; rank++)
        html_put(html, "M%zu 100v-%.0fh%sV100", rank, 100 * run->shares[share][rank] / largest, width);
    html_put(html, "'/></svg>");
}
