"""Throwaway certificates and accounts, and the broker settings that use them."""

import secrets

import trustme
from cryptography.hazmat.primitives import serialization

LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "SASL_TLS": "SASL_SSL", "SASL": "SASL_PLAINTEXT"}
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")


class Security:
    """`admin`, the client certificate and anonymous clients may do anything; `limited` needs ACLs."""

    def __init__(self, folder):
        self.password = secrets.token_hex(12)
        self.users = ("admin", "limited")
        self.ca, self.other_ca = folder / "ca.pem", folder / "other-ca.pem"
        self.client_cert, self.client_key = folder / "client.pem", folder / "client.key"
        self.locked_client_key = folder / "client-locked.key"
        self.stranger = folder / "stranger.pem"
        self._keystore = folder / "broker.pem"

        authority, other = trustme.CA(), trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        other.cert_pem.write_to_path(self.other_ca)
        other.issue_cert("stranger").private_key_and_cert_chain_pem.write_to_path(self.stranger)
        server = authority.issue_cert("127.0.0.1")
        self._keystore.write_bytes(_pkcs8(server) + server.cert_chain_pems[0].bytes())
        client = authority.issue_cert("client", common_name="admin")
        client.cert_chain_pems[0].write_to_path(self.client_cert)
        self.client_key.write_bytes(_pkcs8(client))
        self.locked_client_key.write_bytes(_pkcs8(client, self.password))

    def broker_properties(self):
        modules = "org.apache.kafka.common.security"
        accounts = " ".join(f'user_{user}="{self.password}"' for user in self.users)
        logins = {"PLAIN": f"{modules}.plain.PlainLoginModule required {accounts};"}
        logins |= dict.fromkeys(SCRAM, f"{modules}.scram.ScramLoginModule required;")
        stand_in = f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="x";'
        logins["OAUTHBEARER"] = stand_in
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca,
            "listener.name.mtls.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/,DEFAULT",
            "sasl.enabled.mechanisms": ",".join(logins),
            "listener.name.sasl_tls.oauthbearer.sasl.server.callback.handler.class": "IamStandIn",
            "create.topic.policy.class.name": "HostedPolicy",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:admin",
            **{
                f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
                for listener in ("sasl", "sasl_tls")
                for mechanism, login in logins.items()
            },
        }

    def format_arguments(self):
        return [
            f"--add-scram={mechanism}=[name={user},password={self.password}]"
            for mechanism in SCRAM
            for user in self.users
        ]


def _pkcs8(certificate, password=None):
    """The only form of private key that Kafka reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = (
        serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    )
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
