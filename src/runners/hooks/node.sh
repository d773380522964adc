# As a word of its own: npm is a Node program too, and may be given a whole script.
is_runner=
for word; do [ "$word" != --test ] || is_runner=1; done
if [ -n "$is_runner" ]; then
    for word; do
        shift
        case $word in --watch | --watch-*=* | --watch-preserve-output) ;; *) set -- "$@" "$word" ;; esac
    done
    # Reporters and destinations pair up in order. A Node without reporters refuses the option.
    case " ${NODE_OPTIONS-} " in *" --test-reporter"*) ;; *)
        if node --test-reporter=tap --version >/dev/null 2>&1; then
            case " $* " in
            *" --test-reporter-destination"*) ;;
            *" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;;
            *) set -- --test-reporter=tap --test-reporter-destination=stdout "$@" ;;
            esac
            set -- --test-reporter="$reports/node_reporter.cjs" --test-reporter-destination="$reports/$$.events.json" "$@"
            export LOOPWRIGHT_IN_RUNNER=1
        fi
    esac
fi
