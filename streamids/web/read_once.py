"""A picture of the alerts and profiles as they are now, for a command that then ends."""

from functools import partial

from streamids.kafka import topics
from streamids.kafka.background import in_background
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.profiles.domains import popular_domains
from streamids.web.feeds import FEEDS, add_all
from streamids.web.picture import Picture
from streamids.worker.profiling.copy import ProfileCopy


def read_once(settings: KafkaSettings) -> Picture:
    def read(name: str) -> None:
        with TopicReader(settings, settings.topic(name), BRIEF) as reader:
            ends = {partition: reader.bounds(partition)[1] for partition in reader.partitions}
            for page in FEEDS[name].history(reader, ends, picture):
                with picture.lock:
                    add_all(picture, name, page)

    def read_profiles() -> None:
        with copy.open() as reader:
            copy.catch_up(reader)

    picture, copy = Picture(), ProfileCopy(settings)
    copying = in_background("profiles", read_profiles)
    # The triage topic has the labels that the worker accepted.
    jobs = [in_background(name, partial(read, name)) for name in (topics.ALERTS, topics.TRIAGE)]
    popular_domains(None)  # the join needs them, and Kafka is being waited for anyway
    copying.result()
    picture.profiles = list(copy.profiles.by_site())
    for job in jobs:
        job.result()
    return picture
