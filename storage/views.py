"""The SQL that turns a store's files into views: `views.sql` of this package, filled in from the schemas."""

from importlib.resources import files
from string import Template

from storage.schemas import ADAPTERS, EDITS, LAYOUTS, OUTCOMES, SCORES, TIMINGS, Table

SHARES = ("success", "oa", "ap")
"""Metrics in 0..1, which summaries show as percentages."""
MEANS = ("image_reward", "clip_score")


def views_sql() -> str:
    tables = [
        f"CREATE OR REPLACE VIEW {table.name} AS\nSELECT {_columns(table)}\n"
        f"FROM ql_files('{table.name}')\n{_one_per_key(table)};"
        for table in (LAYOUTS, ADAPTERS, EDITS, SCORES, TIMINGS)
    ]
    return Template(files("storage").joinpath("views.sql").read_text("utf-8")).substitute(
        tables="\n\n".join(tables),
        outcome_columns=_columns(OUTCOMES),
        one_outcome=_one_per_key(OUTCOMES),
        sums=_each("count({0}) AS {0}_n, coalesce(sum({0}), 0)::DOUBLE AS {0}_sum", SHARES + MEANS),
        moments=_each("ql_moments({0}_sum, {0}_n) AS {0}", SHARES + MEANS),
        shares=_each(
            "100 * {0}.mean AS {0}, ql_share_bound({0}, -1) AS {0}_low, ql_share_bound({0}, 1) AS {0}_high", SHARES
        ),
        means=_each("{0}.mean AS {0}, ql_mean_bound({0}, -1) AS {0}_low, ql_mean_bound({0}, 1) AS {0}_high", MEANS),
    )


def _columns(table: Table) -> str:
    # As 0 and 1 they can be averaged, which DuckDB's booleans cannot, and still serve in WHERE.
    verdicts = ("edit_happened", "success")
    return ", ".join(f"{name}::INTEGER AS {name}" if name in verdicts else name for name in table.schema.names)


def _one_per_key(table: Table) -> str:
    order = ", ".join(f"{name} DESC" for name in (*table.precedence, "written_at"))
    return f"QUALIFY row_number() OVER (PARTITION BY {', '.join(table.key)} ORDER BY {order}) = 1"


def _each(template: str, metrics: tuple[str, ...]) -> str:
    return ",\n    ".join(template.format(metric) for metric in metrics)
