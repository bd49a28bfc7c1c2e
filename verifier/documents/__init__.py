"""The checks of one document. They do no I/O and read no clock.

Reading order: `audit` (entry points), `dispatch` (selects the checks of the document's kind),
`context` (how a check records findings), `signatures`, then the module of the kind: `bundle`,
`record`, `state`, `integrity`, `manifest`, `proof` or `ledger`. The other modules have the checks
that several kinds share, and the result types.
"""
