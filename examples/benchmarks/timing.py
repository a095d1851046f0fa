"""How every benchmark here measures."""

import json
import subprocess
import sys
from statistics import median
from time import perf_counter

import numpy as np


def seconds_per_call(call, budget=0.6, rounds=5):
    """The median over several rounds, after a warm-up, with the garbage collector on."""
    call()
    start = perf_counter()
    call()
    calls = max(1, int(budget / rounds / max(perf_counter() - start, 1e-7)))
    times = []
    for _ in range(rounds):
        start = perf_counter()
        for _ in range(calls):
            call()
        times.append((perf_counter() - start) / calls)
    return median(times)


def in_own_process(script, *arguments):
    """What ``script`` prints as JSON. Apart, frameworks cannot disturb each other's threads."""
    command = [sys.executable, script, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def best_of_rounds(script, argument_lists, rounds=3):
    """Each list of arguments in its own process, in turns. Of each figure, the lowest is kept."""
    runs = [[in_own_process(script, *each) for each in argument_lists] for _ in range(rounds)]
    return [np.min(figures, axis=0) for figures in zip(*runs)]


def process_seconds(*commands, rounds=9):
    """The median wall time of each Python command line, taken in turns."""
    times = [[] for _ in commands]
    for _ in range(rounds):
        for command, kept in zip(commands, times):
            start = perf_counter()
            subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
            kept.append(perf_counter() - start)
    return [median(kept) for kept in times]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
