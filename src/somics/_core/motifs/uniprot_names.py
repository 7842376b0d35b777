"""From UniProt's entry names, which HOCOMOCO uses, to gene symbols.

An entry name has at most five letters. Most are the symbol, many shorten the name of a family in a regular way, and a
few recall an older name of the protein.
"""

import re

_FAMILIES = {
    r"AP2([A-E])": r"TFAP2\1",
    r"ARI(\d[A-C])": r"ARID\1",
    r"BARH(\d)": r"BARHL\1",
    r"BC(11[AB])": r"BCL\1",
    r"BH([AE]\d\d)": r"BHLH\1",
    r"COE(\d)": r"EBF\1",
    r"COT(\d)": r"NR2F\1",
    r"CR3L(\d)": r"CREB3L\1",
    r"DMRT([AB])": r"DMRT\g<1>1",
    r"DMT([AB]\d)": r"DMRT\1",
    r"HEN(\d)": r"NHLH\1",
    r"HME(\d)": r"EN\1",
    r"HX([A-D]\d+)": r"HOX\1",
    r"NDF(\d)": r"NEUROD\1",
    r"NF2L(\d)": r"NFE2L\1",
    r"NFAC(\d)": r"NFATC\1",
    r"NGN(\d)": r"NEUROG\1",
    r"NKX(\d)(\d)": r"NKX\1-\2",
    r"ONEC(\d)": r"ONECUT\1",
    r"P([567]3)": r"TP\1",
    r"PHX(2[AB])": r"PHOX\1",
    r"PKNX(\d)": r"PKNOX\1",
    r"PO(\dF\d)": r"POU\1",
    r"PRD(\d\d)": r"PRDM\1",
    r"RHXF(\d)": r"RHOXF\1",
    r"SMCA(\d)": r"SMARCA\1",
    r"SRBP(\d)": r"SREBF\1",
    r"STA(5[AB])": r"STAT\1",
    r"TF7L(\d)": r"TCF7L\1",
    r"TH([AB])": r"THR\1",
    r"THA(\d\d)": r"THAP\1",
    r"TWST(\d)": r"TWIST\1",
    r"TYY(\d)": r"YY\1",
    r"ZBT(\d+[A-C]?)": r"ZBTB\1",
    r"ZEP(\d)": r"HIVEP\1",
    r"ZKSC(\d)": r"ZKSCAN\1",
    r"ZSCA?(\d+[A-C]?)": r"ZSCAN\1",
    r"ZN?(\d+[A-D]?)": r"ZNF\1",
}
_OLDER_NAMES = {
    "ANDR": "AR", "ATF6A": "ATF6", "BRAC": "TBXT", "BSH": "BSX", "ERR1": "ESRRA", "ERR2": "ESRRB", "ERR3": "ESRRG",
    "EVI1": "MECOM", "GCR": "NR3C1", "HMBX1": "HMBOX1", "HNF6": "ONECUT1", "HTF4": "TCF12", "ITF2": "TCF4",
    "KAISO": "ZBTB33", "MCR": "NR3C2", "MGAP": "MGA", "MLXPL": "MLXIPL", "MYBA": "MYBL1", "MYBB": "MYBL2",
    "OZF": "ZNF146", "P5F1B": "POU5F1B", "PEBB": "CBFB", "PIT1": "POU1F1", "PRGR": "PGR", "RORG": "RORC", "RX": "RAX",
    "STF1": "NR5A1", "SUH": "RBPJ", "TF2L1": "TFCP2L1", "TF2LX": "TGIF2LX", "TF65": "RELA", "TFE2": "TCF3",
    "UBIP1": "UBP1", "UNC4": "UNCX", "Z324A": "ZNF324", "ZF64A": "ZFP64",
}  # fmt: skip


def symbol_of_entry(entry: str) -> str:
    """Return the human gene symbol for an entry name without its species, such as `GCR` or `HXA9`."""
    if entry in _OLDER_NAMES:
        return _OLDER_NAMES[entry]
    for pattern, symbol in _FAMILIES.items():
        if found := re.fullmatch(pattern, entry):
            return found.expand(symbol)
    return entry
