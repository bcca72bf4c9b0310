"""The streamids command, which stops itself in a commit so that a test can freeze brokers at that moment.

The test asks for that with a file, named after the producer's call, in the folder STOP_REQUESTS. The process
stops before the call, and again after as many seconds as the file holds, if it holds any. Until the call
returns, the file `under-way` holds the transactional id.
"""

import os
import signal
import threading
from pathlib import Path

from confluent_kafka import Producer

from streamids.cli.runtime import configure

configure()

from streamids.cli.main import main  # noqa: E402
from streamids.kafka import clients  # noqa: E402

FOLDER = Path(os.environ["STOP_REQUESTS"])


class StoppingProducer(Producer):
    def __init__(self, properties):
        super().__init__(properties)
        self._id = properties.get("transactional.id")

    def send_offsets_to_transaction(self, *arguments):
        self._call(super().send_offsets_to_transaction, *arguments)

    def commit_transaction(self, *arguments):
        self._call(super().commit_transaction, *arguments)

    def _call(self, call, *arguments):
        request, under_way = FOLDER / call.__name__, FOLDER / "under-way"
        try:
            request.rename(under_way)
        except FileNotFoundError:
            return call(*arguments)
        again = under_way.read_text()
        under_way.write_text(self._id)
        signal.raise_signal(signal.SIGSTOP)
        if again:
            threading.Timer(float(again), signal.raise_signal, [signal.SIGSTOP]).start()
        try:
            return call(*arguments)
        finally:
            under_way.unlink()


if __name__ == "__main__":
    clients.Producer = StoppingProducer
    main()
