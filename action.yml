name: pith-verify
description: Reject unsigned, altered and deleted Pith documents, with annotations and a job summary.
branding:
  icon: shield
  color: green

inputs:
  paths:
    description: The files and directories to verify, one per line. Globs are not expanded.
    required: true
  options:
    description: Options for `pith-verify verify`. Quotes group arguments; nothing is expanded.
    default: ""
  baseline:
    description: >-
      What the paths are compared with: `auto` (the base of a pull request or merge queue, or the
      default branch before a push to it), `none`, `git:REVISION`, a directory or an archive.
    default: auto
  python:
    description: >-
      The Python interpreter, 3.14 or later, for the virtual environment. By default `python3`
      if it is recent enough, and otherwise Python 3.15 from actions/setup-python.
    default: ""

runs:
  using: composite
  steps:
    - id: detect
      name: Detect Python
      shell: bash
      env:
        PITH_PYTHON: ${{ inputs.python }}
      run: |
        if [[ -z $PITH_PYTHON ]] &&
          ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; then
          echo "needs-setup=true" >>"$GITHUB_OUTPUT"
        fi

    - id: setup
      if: steps.detect.outputs.needs-setup == 'true'
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        # Later steps of the job keep their PATH, and so their Python.
        update-environment: false

    - id: install
      name: Install pith-verify
      shell: bash
      env:
        PITH_PYTHON: ${{ inputs.python || steps.setup.outputs.python-path || 'python3' }}
      run: |
        # -I prevents a venv.py or pip.py in the verified repository from being imported.
        venv=$(mktemp -d "$RUNNER_TEMP/pith-verify.XXXXXX")
        "$PITH_PYTHON" -I -m venv "$venv"
        "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "command=$venv/bin/pith-verify" >>"$GITHUB_OUTPUT"

    - name: Verify
      shell: bash
      env:
        PITH_COMMAND: ${{ steps.install.outputs.command }}
        PITH_PATHS: ${{ inputs.paths }}
        PITH_OPTIONS: ${{ inputs.options }}
        PITH_BASELINE: ${{ inputs.baseline }}
        PITH_BASE_COMMIT: ${{ github.event.pull_request.base.sha }}
        PITH_HEAD_COMMIT: ${{ github.event.pull_request.head.sha }}
        PITH_QUEUE_BASE_COMMIT: ${{ github.event.merge_group.base_sha }}
        PITH_PREVIOUS_COMMIT: ${{ github.event.before }}
        PITH_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        # Worker processes must not import from the verified repository either.
        PYTHONSAFEPATH: "1"
      run: |
        arguments=(verify --fail-on record.unsigned-content)

        # xargs reads quotes as a shell does, but expands nothing.
        options=$(xargs printf '%s\n' <<<"${PITH_OPTIONS//$'\r'/}") || exit 2
        # --format may be given only once, so one in `options` replaces the default.
        if ! grep -Eq '^--format(=|$)' <<<"$options"; then arguments+=(--format github); fi
        if [[ -n $options ]]; then
          while IFS= read -r option; do arguments+=("$option"); done <<<"$options"
        fi

        baseline=${PITH_BASELINE:-auto}
        if [[ $baseline == auto ]]; then
          if grep -Eq '^--baseline(=|$)' <<<"$options"; then
            baseline=none
          elif [[ -n $PITH_BASE_COMMIT ]]; then
            # The base branch may have moved since the event, so prefer the commit that the checkout
            # builds on. A shallow clone hides its parents from every command but cat-file.
            read -r base head <<<"$(git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p' | xargs)"
            if [[ $head != "$PITH_HEAD_COMMIT" ]]; then
              base=$(git merge-base HEAD "$PITH_BASE_COMMIT" 2>/dev/null) || base=$PITH_BASE_COMMIT
            fi
            baseline=git:$base
          elif [[ -n $PITH_QUEUE_BASE_COMMIT ]]; then
            baseline=git:$PITH_QUEUE_BASE_COMMIT
          # The previous commit is all zeros for the push that creates the branch.
          elif [[ $GITHUB_REF == "refs/heads/$PITH_DEFAULT_BRANCH" && $PITH_PREVIOUS_COMMIT == *[!0]* ]]; then
            baseline=git:$PITH_PREVIOUS_COMMIT
          else
            baseline=none
          fi
        fi
        if [[ $baseline == git:* ]] && ! git cat-file -e -- "${baseline#git:}" 2>/dev/null; then
          fetch=(git fetch --quiet --no-tags --no-recurse-submodules)
          if [[ $(git rev-parse --is-shallow-repository) == true ]]; then fetch+=(--depth=1); fi
          if ! "${fetch[@]}" -- origin "${baseline#git:}"; then
            echo "::error::Cannot fetch the baseline. Check out with fetch-depth: 0, or set baseline: none."
            exit 2
          fi
          baseline=git:$(git rev-parse FETCH_HEAD)
        fi
        if [[ $baseline != none ]]; then arguments+=("--baseline=$baseline"); fi

        arguments+=(--)
        while read -r path; do
          case $path in
            "") ;;
            -*) arguments+=("./$path") ;;
            *) arguments+=("$path") ;;
          esac
        done <<<"${PITH_PATHS//$'\r'/}"

        "$PITH_COMMAND" "${arguments[@]}"
