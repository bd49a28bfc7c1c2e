"""arXiv's category taxonomy, and the category list that arXiv stores for a paper.

The ids and aliases are those of `arxiv.taxonomy` in github.com/arXiv/arxiv-base. arXiv's metadata
snapshot lists both members of an alias pair; its abstract pages and Atom feed may list only one.
"""

import re
from collections.abc import Iterable

_SUBJECT_CLASSES = {
    "astro-ph": "CO EP GA HE IM SR",
    "cond-mat": "dis-nn mes-hall mtrl-sci other quant-gas soft stat-mech str-el supr-con",
    "cs": "AI AR CC CE CG CL CR CV CY DB DC DL DM DS ET FL GL GR GT HC IR IT LG LO MA MM MS NA NE "
    "NI OH OS PF PL RO SC SD SE SI SY",
    "econ": "EM GN TH",
    "eess": "AS IV SP SY",
    "math": "AC AG AP AT CA CO CT CV DG DS FA GM GN GR GT HO IT KT LO MG MP NA NT OA OC PR QA RA "
    "RT SG SP ST",
    "nlin": "AO CD CG PS SI",
    "physics": "acc-ph ao-ph app-ph atm-clus atom-ph bio-ph chem-ph class-ph comp-ph data-an ed-ph "
    "flu-dyn gen-ph geo-ph hist-ph ins-det med-ph optics plasm-ph pop-ph soc-ph space-ph",
    "q-bio": "BM CB GN MN NC OT PE QM SC TO",
    "q-fin": "CP EC GN MF PM PR RM ST TR",
    "stat": "AP CO ME ML OT TH",
}
_ARCHIVE_CATEGORIES = (
    "astro-ph cond-mat gr-qc hep-ex hep-lat hep-ph hep-th math-ph nucl-ex nucl-th q-bio quant-ph"
)
# Each of the next three tables maps an alias to its canonical category.
# Papers of every year list both members.
_PERMANENT_ALIASES = {"math.IT": "cs.IT", "math.MP": "math-ph", "stat.TH": "math.ST"}
# Introduced before _LATE_ALIAS_YEAR. An earlier paper may list one member, as 0704.0022 does.
_LATE_ALIASES = {"cs.NA": "math.NA", "cs.SY": "eess.SY", "q-fin.EC": "econ.GN"}
_LATE_ALIAS_YEAR = 2020
# Archives that closed before _SUBSUMED_ARCHIVE_YEAR.
_SUBSUMED_ARCHIVES = {
    "acc-phys": "physics.acc-ph",
    "adap-org": "nlin.AO",
    "alg-geom": "math.AG",
    "ao-sci": "physics.ao-ph",
    "atom-ph": "physics.atom-ph",
    "bayes-an": "physics.data-an",
    "chao-dyn": "nlin.CD",
    "chem-ph": "physics.chem-ph",
    "cmp-lg": "cs.CL",
    "comp-gas": "nlin.CG",
    "dg-ga": "math.DG",
    "funct-an": "math.FA",
    "mtrl-th": "cond-mat.mtrl-sci",
    "patt-sol": "nlin.PS",
    "plasm-ph": "physics.plasm-ph",
    "q-alg": "math.QA",
    "solv-int": "nlin.SI",
    "supr-con": "cond-mat.supr-con",
}
_SUBSUMED_ARCHIVE_YEAR = 2000
_CANONICAL_CATEGORIES = _PERMANENT_ALIASES | _LATE_ALIASES | _SUBSUMED_ARCHIVES

CATEGORIES = frozenset(
    [f"{archive}.{name}" for archive, names in _SUBJECT_CLASSES.items() for name in names.split()]
    + [*_ARCHIVE_CATEGORIES.split(), *_SUBSUMED_ARCHIVES]
)
ARCHIVES = frozenset(category.partition(".")[0] for category in CATEGORIES)
_CATEGORIES_BY_LOWERCASE = {category.lower(): category for category in CATEGORIES}
# "Machine Learning (cs.LG)". A label starts with a capital and has no dot, so it contains no id.
_LABELED_CATEGORY = re.compile(r"(?:^|(?<=[;)]))[\s,]*[A-Z][A-Za-z\s,-]*\(([^()]+)\)")


def _index_pairs(aliases: dict[str, str]) -> dict[str, str]:
    return aliases | {canonical: alias for alias, canonical in aliases.items()}


_PERMANENT_PAIRS = _index_pairs(_PERMANENT_ALIASES)
_CURRENT_PAIRS = _index_pairs(_PERMANENT_ALIASES | _LATE_ALIASES)


def parse_categories(text: str) -> list[str]:
    """Return the distinct category ids in `text`, in order. An unknown word is kept unchanged.

    Ids may be in any letter case, labeled, and separated by whitespace, commas or semicolons.
    """
    words = text.split()
    if not CATEGORIES.issuperset(words):
        words = re.findall(r"[^\s,;]+", _LABELED_CATEGORY.sub(r" \1 ", text))
        words = [_CATEGORIES_BY_LOWERCASE.get(word.lower(), word) for word in words]
    return list(dict.fromkeys(words))


def list_cross_categories(categories: list[str], year: int) -> list[str]:
    """Return `categories` after the first, sorted, with the aliases that arXiv adds in `year`."""
    pairs = _CURRENT_PAIRS if year >= _LATE_ALIAS_YEAR else _PERMANENT_PAIRS
    cross_categories = categories[1:]
    for category in categories:
        if category in pairs and pairs[category] not in categories:
            cross_categories.append(pairs[category])
    return sorted(cross_categories)


def find_canonical_primary(categories: list[str], year: int) -> str | None:
    """Return the canonical id of `categories[0]` if arXiv may store that as the primary instead."""
    primary = categories[0]
    if primary in _LATE_ALIASES and year >= _LATE_ALIAS_YEAR:
        return None if _LATE_ALIASES[primary] in categories else _LATE_ALIASES[primary]
    return _PERMANENT_ALIASES.get(primary)


def find_incomplete_pair(categories: list[str], year: int) -> tuple[str, str] | None:
    """Return an alias pair with one member in `categories`, if either list is valid in `year`."""
    for aliases, end_year in (
        (_LATE_ALIASES, _LATE_ALIAS_YEAR),
        (_SUBSUMED_ARCHIVES, _SUBSUMED_ARCHIVE_YEAR),
    ):
        for alias, canonical in aliases.items():
            if year < end_year and (alias in categories) != (canonical in categories):
                return alias, canonical
    return None


def resolve_aliases(categories: Iterable[str]) -> set[str]:
    """Return the set of `categories`, with each alias replaced by its canonical category."""
    return {_CANONICAL_CATEGORIES.get(category, category) for category in categories}
