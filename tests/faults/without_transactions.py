"""The streamids command with transactions switched off, to show that the suite can fail.

It is the best that can be done without them: outputs are delivered, and offsets committed straight after.
"""

from confluent_kafka import TopicPartition

from streamids.cli.runtime import configure

configure()

from streamids.cli.main import main  # noqa: E402
from streamids.kafka import transactions  # noqa: E402
from streamids.kafka.clients import new_producer  # noqa: E402
from streamids.kafka.interruptions import interruptible  # noqa: E402


class AtLeastOnce(transactions.Committer):
    def _initialise(self):
        self._producer = new_producer(self._settings, transactions.PROPERTIES)
        return True

    def submit(self, outbox, progress, then):
        self.wait()
        with interruptible(self._settings, "commit"):
            outbox.deliver(self._producer, self._flush)
            for member in progress:
                offsets = [
                    TopicPartition(*at, reached.offset, reached.metadata)
                    for at, reached in member.offsets.items()
                ]
                member.consumer.commit(offsets=offsets, asynchronous=False)
        then(0.0)


if __name__ == "__main__":
    transactions.Committer = AtLeastOnce
    main()
