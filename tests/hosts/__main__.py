"""`python -m hosts NAME` has `hosts.on_NAME` answer the pickled jobs on standard input, one at a time.

Each answer is (outcome or error text, what the driver wrote to standard output meanwhile).
"""

import ctypes
import importlib
import os
import pickle
import sys
import tempfile
import traceback


def serve(api):
    answers = os.fdopen(os.dup(1), "wb")
    with tempfile.TemporaryFile(buffering=0) as printed:
        os.dup2(printed.fileno(), 1)
        host = importlib.import_module(f"hosts.on_{api}").Host()
        while sys.stdin.buffer.peek(1):
            job = pickle.load(sys.stdin.buffer)
            try:
                outcome = host.run(job)
            except BaseException:
                outcome = traceback.format_exc()
            ctypes.CDLL(None).fflush(None)
            printed.seek(0)
            pickle.dump((outcome, printed.read().decode(errors="replace")), answers)
            printed.seek(0)
            printed.truncate()
            answers.flush()


serve(sys.argv[1])
# Drivers may hang or crash while they unload.
os._exit(0)
