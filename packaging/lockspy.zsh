#compdef lockspy
# Made from the command definitions by "make docs". Do not edit.
local -a commands=(
    'attach:browse live processes in the terminal; without a PID, pick one from a list'
    'snapshot:write one report on live processes, a core file, a recording or a saved report'
    'view:browse a saved report, a core file or a recording in the terminal'
    'scan:look at every process without stopping any, and report the hung ones'
    'watch:keep looking without stopping; for each hang, save a report and run a command'
    'run:run a command; report a hang when it happens, and deadlocks that could have happened'
    'explore:run a command under schedule after schedule, until one hangs or fails'
    'lint:find locking faults in programs and libraries without running them'
    'demo:build a small program that deadlocks, diagnose it, and clean up'
)
if ((CURRENT == 2)); then
    _describe command commands
    return
fi
shift words
((CURRENT--))
case $words[1] in
attach)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '-f=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--tree[look at all descendants too]' \
        '--no-stop[never stop a thread, not even one that waits for good]' \
        '--stop[stop every thread and read them at one instant, as a debugger does; this can disturb blocking calls]' \
        '--stalled-after=[also count a lock as hung that has had a waiter and the same holders for DURATION]:DURATION:' \
        '--timeout=[give a partial report after DURATION]:DURATION:' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*--hosts=[follow waits across the HOSTS of a list with commas; each needs the same lockspy on its PATH]:HOSTS:' \
        '--hosts-file=[read hosts from FILE, one a line]:FILE:_files' \
        '--via=[reach a host with COMMAND, to which lockspy and its arguments are added]:COMMAND:' \
        '*:target: _alternative pids\:process\:_pids'
    ;;
snapshot)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '-f=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--baseline=[exit 1 only for findings that the JSON report FILE lacks]:FILE:_files' \
        '--tree[look at all descendants too]' \
        '--no-stop[never stop a thread, not even one that waits for good]' \
        '--stop[stop every thread and read them at one instant, as a debugger does; this can disturb blocking calls]' \
        '--stalled-after=[also count a lock as hung that has had a waiter and the same holders for DURATION]:DURATION:' \
        '--timeout=[give a partial report after DURATION]:DURATION:' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*--hosts=[follow waits across the HOSTS of a list with commas; each needs the same lockspy on its PATH]:HOSTS:' \
        '--hosts-file=[read hosts from FILE, one a line]:FILE:_files' \
        '--via=[reach a host with COMMAND, to which lockspy and its arguments are added]:COMMAND:' \
        '--grace=[on finding a hang, look again after DURATION, and exit 1 only if it has lasted]:DURATION:' \
        '--sysroot=[find a core'\''s program and libraries under DIR, as if that were /]:DIR:_files -/' \
        '--debuginfod[download missing debug files from the servers in $DEBUGINFOD_URLS]' \
        '*:target: _alternative pids\:process\:_pids files\:file\:_files'
    ;;
view)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '-f=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--timeout=[give a partial report after DURATION]:DURATION:' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '--sysroot=[find a core'\''s program and libraries under DIR, as if that were /]:DIR:_files -/' \
        '--debuginfod[download missing debug files from the servers in $DEBUGINFOD_URLS]' \
        '*:target: _alternative files\:file\:_files'
    ;;
scan)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '-f=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--stalled-after=[also count a lock as hung that has had a waiter and the same holders for DURATION]:DURATION:' \
        '--timeout=[give a partial report after DURATION]:DURATION:' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*--hosts=[follow waits across the HOSTS of a list with commas; each needs the same lockspy on its PATH]:HOSTS:' \
        '--hosts-file=[read hosts from FILE, one a line]:FILE:_files' \
        '--via=[reach a host with COMMAND, to which lockspy and its arguments are added]:COMMAND:' \
        '--grace=[on finding a hang, look again after DURATION, and exit 1 only if it has lasted]:DURATION:'
    ;;
watch)
    _arguments -S '--help[show help]' \
        '--every=[look once in each DURATION]:DURATION:' \
        '--dir=[save a JSON report of each hang in DIR]:DIR:_files -/' \
        '--grace=[hold back --exec and --once until a hang has lasted DURATION; may be 0]:DURATION:' \
        '--exec=[run the shell command CMD for each hang that lasts]:CMD:' \
        '--exec-timeout=[end that command after DURATION]:DURATION:' \
        '--once[exit 1 at the first hang that lasts]' \
        '--proven[ignore findings that are only likely]' \
        '--metrics=[keep Prometheus metrics in the textfile FILE]:FILE:_files' \
        '--tree[look at all descendants too]' \
        '--format=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '-f=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--stalled-after=[also count a lock as hung that has had a waiter and the same holders for DURATION]:DURATION:' \
        '--timeout=[give a partial report after DURATION]:DURATION:' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*:target: _alternative pids\:process\:_pids'
    ;;
run)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '-f=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '--output=[write the report to FILE, not to stderr]:FILE:_files' \
        '-o=[write the report to FILE, not to stderr]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--baseline=[exit 1 only for findings that the JSON report FILE lacks]:FILE:_files' \
        '--timeout=[after DURATION, report on the command and its descendants, and end them]:DURATION:' \
        '--grace=[end the command only when a proven hang has lasted DURATION; may be 0]:DURATION:' \
        '--keep-going[end only the hung process and its descendants, so that the rest of a suite runs]' \
        '-k[end only the hung process and its descendants, so that the rest of a suite runs]' \
        '--end-likely[end a hang that is only likely too, once it has lasted]' \
        '--confirm[prove each potential deadlock\: run the command again, and steer it into it]' \
        '--races[also find data races; the command runs several times slower]' \
        '--sample[as --races, but check only part of the time, for long tests and staging]' \
        '--trace=[keep the recording in FILE, for snapshot and view]:FILE:_files' \
        '--attach[browse a hang in the terminal before the command is ended]' \
        '--no-stop[never stop a thread, not even one that waits for good]' \
        '--stalled-after=[also count a lock as hung that has had a waiter and the same holders for DURATION]:DURATION:' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*:::command: _normal'
    ;;
explore)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '-f=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--baseline=[exit 1 only for findings that the JSON report FILE lacks]:FILE:_files' \
        '--time=[search for DURATION]:DURATION:' \
        '--runs=[search for at most N runs]:N:' \
        '--seed=[draw the random schedules from seed N]:N:' \
        '--jobs=[make N runs at once; they must not share files or ports]:N:' \
        '-j=[make N runs at once; they must not share files or ports]:N:' \
        '--punctual[end no sleep or timeout while a thread could run, for a test that relies on them]' \
        '--races[look for data races first, and switch threads at the accesses that race, too]' \
        '--replay=[run once, under the schedule of the JSON report FILE]:FILE:_files' \
        '--keep[leave a hung or crashed command as it is, for gdb or attach]' \
        '--attach[browse a finding in the terminal]' \
        '--grace=[count a hang that a signal, child or live thread might end when it has lasted DURATION]:DURATION:' \
        '--no-stop[never stop a thread, not even one that waits for good]' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*:::command: _normal'
    ;;
lint)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '-f=[write the report as FORMAT\: text, json, dot, sarif, junit, promela, smv]:FORMAT:(text json dot sarif junit promela smv)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--proven[exit 1 only for a proven or stalled finding, not for a likely one]' \
        '--baseline=[exit 1 only for findings that the JSON report FILE lacks]:FILE:_files' \
        '*--debug-dir=[look for debug files and unstripped binaries in DIR; may be repeated]:DIR:_files -/' \
        '*:target: _alternative files\:file\:_files'
    ;;
demo)
    _arguments -S '--help[show help]' \
        '--format=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '-f=[write the report as FORMAT\: text, json, dot]:FORMAT:(text json dot)' \
        '--output=[write the report to FILE, not to stdout]:FILE:_files' \
        '-o=[write the report to FILE, not to stdout]:FILE:_files' \
        '--all[show every thread'\''s stack in a text report]' \
        '-a[show every thread'\''s stack in a text report]' \
        '--timeout=[give a partial report after DURATION]:DURATION:'
    ;;
esac
