"""A small local model fills in whatever argument it is shown, and a made-up date gives the wrong rows.

So it is shown these arguments only when the user's words call for them. They are accepted either way.
"""

import re
from dataclasses import replace

from phpclaw_admin.providers.types import ToolSpec

_COUNTING = r"how (many|much|big)|count|number of|total|sum|average|stat(s|istic)|overview|break ?down"
_TIME = (
    r"\d|today|tonight|yesterday|morning|hour|days?\b|week|fortnight|month|quarter|year|since|before|after"
    r"|between|until|ago\b|date|christmas|easter|summer|winter|spring|autumn|fall\b|\w+day|jan(uary)?\b"
    r"|feb|mar(ch)?\b|apr|may\b|june?\b|july?\b|aug|sep(t|\b)|oct|nov|dec(ember)?\b"
)
_MORE_ROWS = r"more|next|rest\b|other|page|older|further|continue|go on"
_MORE_FIELDS = r"column|field|detail|everything|includ|with\b|their|e-?mail|phone|address|url|link|ip\b"
_CUES = [
    (re.compile(names), re.compile(rf"\b(?:{words})", re.IGNORECASE))
    for names, words in (
        ("aggregate", _COUNTING),
        (r"date_\w+", _TIME),
        ("offset|paged", _MORE_ROWS),
        ("columns|schema", _MORE_FIELDS),
    )
]


def called_for(spec: ToolSpec, said: str) -> ToolSpec:
    properties, required = spec.parameters["properties"], spec.parameters.get("required", ())
    if "sql" in properties:
        # No statement can be written without the schema.
        return spec
    unwanted = [names for names, words in _CUES if not words.search(said)]
    kept = {
        name: schema
        for name, schema in properties.items()
        if name in required or not any(names.fullmatch(name) for names in unwanted)
    }
    return replace(spec, parameters={**spec.parameters, "properties": kept})
