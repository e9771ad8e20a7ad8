#!/usr/bin/env python3
"""Write dashboards/*.json from panels.py, with Grafana's own builders."""

import argparse
import sys
from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as choices
from grafana_foundation_sdk.models import dashboard as model
from panels import BOARDS, GROUP, Board, Panel

FOLDER = Path(__file__).resolve().parent / "dashboards"
SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
TAGS = ["crisol"]


def figure() -> stat.Panel:
    latest = common.ReduceDataOptions().calcs(["lastNotNull"])
    panel = stat.Panel().span(6).height(4).reduce_options(latest)
    return panel.color_mode(choices.BigValueColorMode.NONE)


def graph(is_stacked: bool) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(choices.LegendPlacement.BOTTOM)
    panel = timeseries.Panel().span(12).height(8).axis_soft_min(0).legend(legend)
    stacked = common.StackingConfig().mode(choices.StackingMode.NORMAL)
    return panel.stacking(stacked).fill_opacity(60) if is_stacked else panel


def build_panel(number: int, panel: Panel) -> stat.Panel | timeseries.Panel:
    built = figure() if panel.is_figure else graph(panel.is_stacked)
    built.id(number).title(panel.title).description(panel.description).unit(panel.unit)
    for name, (legend, query) in zip(ascii_uppercase, panel.queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(name).expr(query).legend_format(legend)
        built.with_target(target.instant() if panel.is_figure else target.range())
    return built.datasource(SOURCE)


def variable(label: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.title())
        .datasource(SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(text="All", value="$__all"))
    )


def build_board(board: Board) -> str:
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    others = dashboard.DashboardLink("Crisol").type(model.DashboardLinkType.DASHBOARDS).tags(TAGS)
    built = (
        dashboard.Dashboard(f"Crisol / {board.title}")
        .uid(f"crisol-{board.title.lower()}")
        .description(board.description)
        .tags(TAGS)
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .with_variable(source)
        .with_variable(variable("group", "crisol_node_info"))
        .with_variable(variable("node", f"crisol_node_info{{{GROUP}}}"))
    )
    for number, panel in enumerate(board.panels, 1):
        built.with_panel(build_panel(number, panel))
    return JSONEncoder(sort_keys=True, indent=1).encode(built.build()) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a file is out of date")
    args = parser.parse_args()
    for board in BOARDS:
        path, text = FOLDER / f"{board.title.lower()}.json", build_board(board)
        if not args.check:
            path.write_text(text, "utf-8")
        elif path.read_text("utf-8") != text:
            sys.exit(f"{path} is out of date: run grafana/generate.py")


if __name__ == "__main__":
    main()
