find_package(Boost CONFIG REQUIRED)

# Apart from the rest, since Boost.Math is slow to compile.
heaphammer_library(heaphammer_statistics
  SOURCES
    statistics.cpp
  PRIVATE Boost::headers)

heaphammer_library(heaphammer_report UNTIMED
  SOURCES
    advice.cpp
    answer.cpp
    axes.cpp
    caveats.cpp
    contention_tables.cpp
    csv.cpp
    detail_figures.cpp
    details.cpp
    drawing.cpp
    figures.cpp
    html.cpp
    latency_tables.cpp
    memory_tables.cpp
    metric_values.cpp
    overview.cpp
    pens.cpp
    plot_script.cpp
    ranking.cpp
    ranking_chart.cpp
    ranking_svg.cpp
    reasons.cpp
    remarks.cpp
    replay_notes.cpp
    report.cpp
    summary.cpp
    table.cpp
    text.cpp
    user_text.cpp
    wording.cpp
  PUBLIC heaphammer_measure heaphammer_statistics
  PRIVATE Boost::headers)
