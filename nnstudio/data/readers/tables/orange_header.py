"""Parsing Orange's three-line header: the column names, types and roles."""

import re

from nnstudio.data.readers.tables.headers import HeaderLayout
from nnstudio.data.readers.tables.records import Record, split_record

TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
TARGET_ROLES = {"c", "class"}
IGNORED_ROLES = {"m", "meta", "i", "ignore", "w", "weight"}


def parse_orange_header(records: list[Record]) -> HeaderLayout | None:
    """Return the header that the non-empty `records` start with, or None if it is not in Orange's format."""
    if len(records) < 4:
        return None
    names, types, flags = map(split_record, records[:3])
    has_role_line = records[2][0] == records[1][0] + 1  # an empty role line is not among the records
    roles = [set(re.sub(r"\S+=\S*", "", cell).split()) for cell in flags] if has_role_line else []
    # A discrete column's type may be the list of its values.
    has_types = TYPES.intersection(types) and all(cell in TYPES or not cell or " " in cell for cell in types)
    has_roles = all(role <= TARGET_ROLES | IGNORED_ROLES for role in roles) and sum("c" in role for role in roles) < 2
    is_data = TYPES.issuperset(split_record(records[3]))
    if not (has_types and has_roles) or is_data or len(types) != len(names):
        return None
    target_name = next((name for name, role in zip(names, roles, strict=False) if role & TARGET_ROLES), None)
    ignored_names = tuple(name for name, role in zip(names, roles, strict=False) if role & IGNORED_ROLES)
    return HeaderLayout(names, len(names), 2 + has_role_line, target_name, ignored_names)
