"""Run every benchmark, or those named, and end with the lines that missed their targets."""

import compileall
import subprocess
import sys
from pathlib import Path

SCRIPTS = (
    *("simulation", "bandits", "sparse_pca", "pairs", "rankings", "ranking_files", "tables"),
    *("machine_code", "scripting", "studies", "cluster", "interfaces"),
)

if __name__ == "__main__":
    # As pip does for an installed package, or a new process might compile its source each time.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    missed = []
    for name in sys.argv[1:] or SCRIPTS:
        print(f"\n{name}", flush=True)
        command = sys.executable, Path(__file__).with_name(f"{name}.py")
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
            for line in script.stdout:
                print(line, end="", flush=True)
                missed += [line] * ("MISSED" in line)
        if script.returncode:
            sys.exit(f"{name} failed")
    print(f"\n{len(missed)} missed\n", *missed, sep="", end="")
