"""The public names. `lazy_loader` reads this stub at run time, and needs relative imports."""

from .citations.audit import CitationAudit as CitationAudit
from .citations.audit import audit_citations as audit_citations
from .citations.model import Ledger as Ledger
from .citations.model import Observation as Observation
from .citations.page import PageAudit as PageAudit
from .common.errors import InputError as InputError
from .common.errors import UsageError as UsageError
from .common.findings import Finding as Finding
from .core.arxiv import Numbered as Numbered
from .core.arxiv import number_from_arxiv as number_from_arxiv
from .core.canonical import Form as Form
from .core.canonical import canonical_sha256 as canonical_sha256
from .core.canonical import canonicalize as canonicalize
from .core.canonical import event_content_sha256 as event_content_sha256
from .core.keys import PITH_KEY as PITH_KEY
from .core.keys import Key as Key
from .core.keys import read_key_file as read_key_file
from .core.number import Source as Source
from .core.number import pith_number as pith_number
from .core.policy import Policy as Policy
from .core.report import Report as Report
from .core.report import VerificationError as VerificationError
from .corpus.compare import compare_folders as compare_folders
from .corpus.many import audit_many as audit_many
from .documents.audit import audit as audit
from .documents.verification import PolicyError as PolicyError
from .documents.verification import Verified as Verified
from .documents.verification import VerifiedIntegrityReport as VerifiedIntegrityReport
from .documents.verification import VerifiedRecord as VerifiedRecord
from .documents.verification import verify as verify
from .documents.verification import verify_receipt as verify_receipt
from .history.compare import compare as compare
from .history.replay import Replay as Replay
from .history.replay import replay as replay
from .history.results import Comparison as Comparison
from .history.results import FolderComparison as FolderComparison
from .mirror.fetch import fetch_bundles as fetch_bundles
from .mirror.results import FetchResult as FetchResult
from .mirror.results import FetchRun as FetchRun
from .render.report import render_report as render_report
from .store.api import Store as Store

__version__: str
