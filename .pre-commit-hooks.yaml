- id: pith-verify
  name: pith-verify
  description: Reject unsigned, altered and deleted Pith documents. List the paths to verify in `args`.
  # The policy is in `entry` because a user's `args` replace the hook's own.
  entry: pith-verify verify --baseline git:HEAD --fail-on record.unsigned-content
  language: python
  # All listed paths are verified: a staged file may not be a Pith document, and one
  # document's verdict may depend on another that did not change.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
