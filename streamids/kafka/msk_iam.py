"""Amazon MSK's IAM login: OAUTHBEARER, with tokens from AWS's signer."""

import time
from functools import lru_cache
from typing import Any

from streamids.errors import StreamidsError
from streamids.extras import needs_extra
from streamids.kafka.settings import KafkaSettings

# A token lasts 15 minutes. Each one means finding credentials, so clients that start together share it.
_SHARED_SECONDS = 60


def iam_login(settings: KafkaSettings) -> dict[str, Any]:
    """Client properties. librdkafka calls back, on a thread of its own, before a token expires."""

    def token(_config: str | None = None) -> tuple[str, float]:
        return _token(settings.iam_region, int(time.time() // _SHARED_SECONDS))

    token()  # from the callback, an error would only show as a time-out
    return {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": token}


@lru_cache(maxsize=1)
def _token(region: str, _period: int) -> tuple[str, float]:
    with needs_extra("aws"):
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
    try:
        token, expiry_ms = MSKAuthTokenProvider.generate_auth_token(region)
    except AttributeError:  # how the signer fails when it finds no credentials
        raise StreamidsError(
            "AWS_MSK_IAM found no AWS credentials. Give this machine a role, or set AWS_PROFILE."
        ) from None
    except (BotoCoreError, ClientError, ValueError) as failure:
        raise StreamidsError(f"AWS_MSK_IAM cannot get AWS credentials: {failure}") from None
    return token, expiry_ms / 1000
