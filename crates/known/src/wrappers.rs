//! Programs that run another, and a few that stand in for a load.

use crate::program::{Operands, Program};

const RUNS: Program = Program { operands: Operands::Command, ..Program::UNKNOWN };

pub static WRAPPERS: &[Program] = &[
    Program { names: "exec nohup setsid time", switches: "-f -p -v -w", ..RUNS },
    Program { names: "env", switches: "-i", places: "-u", paths: "-C", scripts: "-S", ..RUNS },
    Program { names: "sudo doas", switches: "-E -H -i -n -s", places: "-u -g", ..RUNS },
    Program { names: "nice ionice", numbers: "-n -c", ..RUNS },
    Program { names: "stdbuf", keywords: "-i -o -e", ..RUNS },
    Program {
        names: "numactl",
        switches: "-l --localalloc",
        numbers: "-C -N -m -i -p physcpubind cpunodebind membind interleave",
        ..RUNS
    },
    Program {
        names: "taskset chrt timeout",
        switches: "-a -b -c -f -i -o -r --cpu-list --foreground --preserve-status",
        numbers: "-k",
        keywords: "-s",
        operands: Operands::NumberThenCommand,
        ..RUNS
    },
    Program { names: "sh bash dash ksh zsh", switches: "-e -l -u -x", keywords: "-o", scripts: "-c", ..RUNS },
    Program {
        names: "su runuser",
        switches: "-l",
        places: "-u",
        scripts: "-c",
        verbs: "-",
        ..Program::UNKNOWN
    },
    Program { names: "python python2* python3*", switches: "-u", ..RUNS },
    Program {
        names: "java",
        switches: "-jar -server",
        keywords: "-X",
        paths: "-cp -classpath",
        assignments: "-D",
        ..RUNS
    },
    Program { names: "sshpass", switches: "-e", paths: "-f", secrets: "-p", ..RUNS },
    Program {
        names: "ssh",
        switches: "-4 -6 -A -C -n -q -T -t",
        ports: "-p",
        places: "-l -J",
        paths: "-i -F",
        assignments: "-o",
        operands: Operands::PlaceThenCommand,
        ..RUNS
    },
    Program {
        names: "docker podman nerdctl kubectl",
        switches: "-d -i -T -t --init --interactive --privileged --rm --tty",
        numbers: "-m cpuset_cpus",
        keywords: "--net --network",
        places: "-c -n -u",
        paths: "-w",
        assignments: "-e --env",
        secrets: "-p -v --mount --volume",
        verbs: "compose exec run",
        operands: Operands::ContainerThenArguments,
        ..RUNS
    },
    Program { names: "hostprof-feed", assignments: "-l --label", ..RUNS },
    Program { names: "sleep", operands: Operands::NumberThenCommand, ..RUNS },
];
