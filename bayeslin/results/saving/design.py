"""The section "data" of a file: the encoder, with the training rows or their moments, or both."""

from dataclasses import replace

from bayeslin.data.compression import Moments
from bayeslin.data.design import Design
from bayeslin.data.encoding import Encoder
from bayeslin.data.rows import Rows
from bayeslin.data.sparse import SparseRows, is_sparse
from bayeslin.results.saving.values import Table, record_of, table_of, to_stored, without
from bayeslin.results.saving.withheld import Totals, is_wide


def design_table(design: Design) -> Table:
    table = table_of(design, "source", "fingerprint", encoder=design.encoder.to_json())
    if not design.has_rows:
        return table | {"moments": table_of(design.source)}
    rows = design.rows  # which refuses an X that has changed since it was fitted
    X = rows.X.csr if isinstance(rows.X, SparseRows) else rows.X
    table["rows"] = table_of(rows, "unseen", X=to_stored(X))
    if "moments" in vars(design) and not is_wide(design):  # this spares a load a pass over the rows
        table["moments"] = table_of(design.moments)
    return table


def design_of(table: Table) -> Design:
    others, encoder = without(table, "rows", "moments"), Encoder.from_json(table["encoder"])
    if "rows" not in table:
        kind = Moments if "root" in table["moments"] else Totals
        return record_of(Design, others, encoder=encoder, source=record_of(kind, table["moments"]))
    rows = record_of(Rows, table["rows"])
    if is_sparse(rows.X):
        rows = replace(rows, X=SparseRows(rows.X))
    design = record_of(Design, others, encoder=encoder, source=rows)
    if "moments" in table:
        vars(design)["moments"] = record_of(Moments, table["moments"])
    return design
