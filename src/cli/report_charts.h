/* The report's plots, as inline SVG that the page's style sheet colours. */
#pragma once

#include "base/names.h"
#include "cli/report_html.h"
#include "cli/report_runs.h"

void chart_speedup(Html *html, const Series *series);
void chart_efficiency(Html *html, const Series *series);

/* A legend, in which a phase's place decides its colour. */
void chart_phase_legend(Html *html, const Names *phases);
/* One bar of a run's mean phase times, whose full width is `seconds`. */
void chart_phases(Html *html, const RunStats *run, const Names *phases, double seconds);
/* A column for each rank. */
void chart_shares(Html *html, const RunStats *run, RankMeasure share);

/* `count` if the name is not there. */
size_t phase_index(const Names *phases, const char *name);
