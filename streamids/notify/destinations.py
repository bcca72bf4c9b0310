"""Where notices go. An address is a secret, so no error here repeats one, nor a library's words about it."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import aiohttp
from yarl import URL

from streamids.errors import StreamidsError
from streamids.extras import needs_extra
from streamids.notify.notices import Notice

ANSWER_SECONDS = 10
# Statuses that blame the message, where others blame the server or the address.
_ABOUT_THE_MESSAGE = (400, 413, 422)


class DeliveryError(StreamidsError):
    def __init__(self, cause: str, *, about_the_message: bool = False, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.about_the_message, self.retry_after = about_the_message, retry_after


class Destination(Protocol):
    name: str
    """Safe to log."""

    def send(self, notice: Notice) -> None:
        """Raises `DeliveryError` unless the notice was accepted."""


def open_destinations(urls: Sequence[str]) -> dict[str, Destination]:
    """Each under its address, which is as secret as the URL."""
    found: dict[str, Destination] = {}
    for number, url in enumerate(urls, 1):
        name = f"destination {number}"
        if url.lower().startswith(("http://", "https://")):
            found[url] = Webhook(url, name)
        elif (recipients := (service := AppriseService(url, name)).recipients) > 1:
            # Together, one closed mailbox would fail each message, and the others would get every retry.
            for place in range(recipients):
                found[f"{url} {place}"] = AppriseService(url, f"{name}, recipient {place + 1}", place)
        else:
            found[url] = service
    return found


class Webhook:
    def __init__(self, url: str, name: str) -> None:
        self._url = URL()
        with suppress(ValueError):
            self._url = URL(url)
        if not self._url.host:
            raise StreamidsError(f"--to: {name} has no valid host and port")
        self.name = f"{name} ({self._url.scheme})"

    def send(self, notice: Notice) -> None:
        try:
            asyncio.run(self._post(notice))
        except TimeoutError:
            raise DeliveryError(f"no answer in {ANSWER_SECONDS} s") from None
        except aiohttp.ClientSSLError:
            raise DeliveryError("TLS failed; for your own authority, set SSL_CERT_FILE") from None
        except aiohttp.ClientConnectorDNSError:
            raise DeliveryError("its host name does not resolve") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            number = getattr(error, "errno", None)
            raise DeliveryError(os.strerror(number) if number else type(error).__name__) from None

    async def _post(self, notice: Notice) -> None:
        timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS)
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            # Followed, a redirect would turn the POST into a GET, and the alert would count as told.
            session.post(self._url, json=notice.document, allow_redirects=False) as response,
        ):
            if response.status >= 300:
                wait = response.headers.get("Retry-After", "")
                raise DeliveryError(
                    f"it answered with status {response.status}",
                    about_the_message=response.status in _ABOUT_THE_MESSAGE,
                    retry_after=float(wait) if wait.isdecimal() else 0,
                )


class AppriseService:
    def __init__(self, url: str, name: str, recipient: int | None = None) -> None:
        with needs_extra("notify"):
            import apprise

        asset = apprise.AppriseAsset(app_id="streamids", app_desc="streamids", async_mode=False)
        self._apprise = apprise.Apprise(asset=asset)
        service = apprise.Apprise.instantiate(url, asset=asset)
        if service is None or not self._apprise.add(service):
            raise StreamidsError(f"--to: {name} is neither an http(s) address nor a URL that Apprise accepts")
        self.name = f"{name} ({service.service_name})"
        mailboxes = getattr(service, "targets", []) if url.lower().startswith("mailto") else []
        if recipient is not None:
            mailboxes[:] = [mailboxes[recipient]]
        self.recipients = len(mailboxes)
        # To a syslog server, a second line may look like a second event.
        self._line_break = " | " if "syslog" in url.partition(":")[0].lower() else "\n"

    def send(self, notice: Notice) -> None:
        body = self._line_break.join(notice.lines)
        if not self._apprise.notify(body, notice.title, notice.level, body_format="text"):
            raise DeliveryError("it did not take the message; `apprise -vv -b test URL` shows why")
