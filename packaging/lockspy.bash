# Made from the command definitions by "make docs". Do not edit.
_lockspy() {
    local word=$2 previous=$3 flags= pids= files= runs= i
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    if ((COMP_CWORD == 1)); then
        COMPREPLY=($(compgen -W 'attach snapshot view scan watch run explore lint demo --help --version' -- "$word"))
        return
    fi
    case ${COMP_WORDS[1]} in
    attach) flags='--format --output --all --proven --tree --no-stop --stop --stalled-after --timeout --debug-dir --hosts --hosts-file --via --help' pids=yes ;;
    snapshot) flags='--format --output --all --proven --baseline --tree --no-stop --stop --stalled-after --timeout --debug-dir --hosts --hosts-file --via --grace --sysroot --debuginfod --help' pids=yes files=yes ;;
    view) flags='--format --output --all --proven --timeout --debug-dir --sysroot --debuginfod --help' files=yes ;;
    scan) flags='--format --output --all --proven --stalled-after --timeout --debug-dir --hosts --hosts-file --via --grace --help' ;;
    watch) flags='--every --dir --grace --exec --exec-timeout --once --proven --metrics --tree --format --all --stalled-after --timeout --debug-dir --help' pids=yes ;;
    run) flags='--format --output --all --proven --baseline --timeout --grace --keep-going --end-likely --confirm --races --sample --trace --attach --no-stop --stalled-after --debug-dir --help' runs=yes ;;
    explore) flags='--format --output --all --proven --baseline --time --runs --seed --jobs --punctual --races --replay --keep --attach --grace --no-stop --debug-dir --help' runs=yes ;;
    lint) flags='--format --output --all --proven --baseline --debug-dir --help' files=yes ;;
    demo) flags='--format --output --all --timeout --help' ;;
    esac
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ $runs && ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 == COMP_CWORD)) && COMPREPLY=($(compgen -c -- "$word"))
            compopt -o default
            return
        fi
    done
    case ${COMP_WORDS[1]}$previous in
    attach--format | attach-f) COMPREPLY=($(compgen -W 'text json dot' -- "$word")) ;;
    attach--output | attach-o) compopt -o default ;;
    attach--stalled-after) ;;
    attach--timeout) ;;
    attach--debug-dir) compopt -o dirnames ;;
    attach--hosts) ;;
    attach--hosts-file) compopt -o default ;;
    attach--via) ;;
    snapshot--format | snapshot-f) COMPREPLY=($(compgen -W 'text json dot sarif junit promela smv' -- "$word")) ;;
    snapshot--output | snapshot-o) compopt -o default ;;
    snapshot--baseline) compopt -o default ;;
    snapshot--stalled-after) ;;
    snapshot--timeout) ;;
    snapshot--debug-dir) compopt -o dirnames ;;
    snapshot--hosts) ;;
    snapshot--hosts-file) compopt -o default ;;
    snapshot--via) ;;
    snapshot--grace) ;;
    snapshot--sysroot) compopt -o dirnames ;;
    view--format | view-f) COMPREPLY=($(compgen -W 'text json dot' -- "$word")) ;;
    view--output | view-o) compopt -o default ;;
    view--timeout) ;;
    view--debug-dir) compopt -o dirnames ;;
    view--sysroot) compopt -o dirnames ;;
    scan--format | scan-f) COMPREPLY=($(compgen -W 'text json dot' -- "$word")) ;;
    scan--output | scan-o) compopt -o default ;;
    scan--stalled-after) ;;
    scan--timeout) ;;
    scan--debug-dir) compopt -o dirnames ;;
    scan--hosts) ;;
    scan--hosts-file) compopt -o default ;;
    scan--via) ;;
    scan--grace) ;;
    watch--every) ;;
    watch--dir) compopt -o dirnames ;;
    watch--grace) ;;
    watch--exec) ;;
    watch--exec-timeout) ;;
    watch--metrics) compopt -o default ;;
    watch--format | watch-f) COMPREPLY=($(compgen -W 'text json dot' -- "$word")) ;;
    watch--stalled-after) ;;
    watch--timeout) ;;
    watch--debug-dir) compopt -o dirnames ;;
    run--format | run-f) COMPREPLY=($(compgen -W 'text json dot sarif junit promela smv' -- "$word")) ;;
    run--output | run-o) compopt -o default ;;
    run--baseline) compopt -o default ;;
    run--timeout) ;;
    run--grace) ;;
    run--trace) compopt -o default ;;
    run--stalled-after) ;;
    run--debug-dir) compopt -o dirnames ;;
    explore--format | explore-f) COMPREPLY=($(compgen -W 'text json dot sarif junit promela smv' -- "$word")) ;;
    explore--output | explore-o) compopt -o default ;;
    explore--baseline) compopt -o default ;;
    explore--time) ;;
    explore--runs) ;;
    explore--seed) ;;
    explore--jobs | explore-j) ;;
    explore--replay) compopt -o default ;;
    explore--grace) ;;
    explore--debug-dir) compopt -o dirnames ;;
    lint--format | lint-f) COMPREPLY=($(compgen -W 'text json dot sarif junit promela smv' -- "$word")) ;;
    lint--output | lint-o) compopt -o default ;;
    lint--baseline) compopt -o default ;;
    lint--debug-dir) compopt -o dirnames ;;
    demo--format | demo-f) COMPREPLY=($(compgen -W 'text json dot' -- "$word")) ;;
    demo--output | demo-o) compopt -o default ;;
    demo--timeout) ;;
    *)
        if [[ $word == -* ]]; then
            COMPREPLY=($(compgen -W "$flags" -- "$word"))
        elif [[ $runs ]]; then
            COMPREPLY=($(compgen -c -- "$word"))
        elif [[ $pids && (! $files || $word == [0-9]*) ]]; then
            COMPREPLY=($(cd /proc && compgen -W "$(echo [0-9]*)" -- "$word"))
        fi
        [[ ! $files$runs ]] || compopt -o default
        ;;
    esac
}
complete -F _lockspy lockspy
