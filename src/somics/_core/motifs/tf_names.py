"""The transcription factors that a motif's name stands for."""

import re

HOCOMOCO_ID = re.compile(r"([^_\s]+?)(?:_[A-Z]+)?\.H\d\d[A-Z]+\.")  # ANDR_MOUSE.H11MO.0.A, ANDR.H12CORE.0.P.B
_JASPAR_ID = re.compile(r"MA\d{4}")
_INFERRED = re.compile(r"\(([^()]+)\)_\(")  # CIS-BP's (Tfap2a)_(Mus_musculus)_(DBD_0.99)
_TRANSFAC_ID = re.compile(r"[A-Z]\$([^_]+)")  # V$MYOD_01


def tf_names(motif_id: str, name: str) -> tuple[str, ...]:
    """Return the factors in a name such as `Pou5f1::Sox2`, `GATA3(Zf)/iTreg/Homer` or `AHR_MOUSE.H11MO.0.B`."""
    if found := HOCOMOCO_ID.match(name) or _INFERRED.match(name) or _TRANSFAC_ID.match(name):
        return (found[1],)
    if _JASPAR_ID.match(motif_id):
        name = name.partition("_")[0]  # older releases number variants: RORA_1
    name, bracket, _ = name.partition("(")
    if bracket:  # HOMER joins with one colon, and writes Nkx2-1 with a point
        name = re.sub(r"(?i)^(nkx\d)\.", r"\1-", re.sub(r"[:|]+", "::", name))
    return split_tfs(name)


def split_tfs(text: str) -> tuple[str, ...]:
    """Split a list of factors at `::`, commas and semicolons."""
    return tuple(dict.fromkeys(name for part in re.split(r"::|[;,]", text) if (name := part.strip())))
