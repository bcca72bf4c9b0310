import socket
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from streamids.cli.main import main
from tests.apache_kafka.deployment import Deployment
from tests.programs import free_port

WRONG_PASSWORD = "not-the-password"


def invoke(*arguments, **variables):
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables)


def failure_line(*arguments, **variables):
    started = time.monotonic()
    result = invoke(*arguments, **variables)
    assert time.monotonic() - started < 20
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    return line


def ways_in(broker):
    files, address = broker.security, broker.addresses
    tls = ["--tls-ca", files.ca]
    user = ["--sasl-username", "admin", "--sasl-password", files.password]
    mutual = ["--broker", address["MTLS"], *tls, "--tls-cert", files.client_cert]
    sasl = ["--broker", address["SASL_TLS"], *tls, *user]
    properties = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": files.ca,
        "sasl.mechanism": "PLAIN",
        "sasl.username": "admin",
        "sasl.password": files.password,
    }
    return {
        "tls": ["--broker", address["TLS"], *tls],
        "mutual": [*mutual, "--tls-key", files.client_key],
        "locked-key": [*mutual, "--tls-key", files.locked_client_key, "--tls-key-password", files.password],
        "scram-512": sasl,
        "scram-256": [*sasl, "--sasl-mechanism", "scram-sha-256"],
        "plain": [*sasl, "--sasl-mechanism", "PLAIN"],
        "sasl-without-tls": ["--broker", address["SASL"], *user, "--security-protocol", "SASL_PLAINTEXT"],
        "properties": ["--broker", address["SASL_TLS"]]
        + [f"--kafka-property={name}={value}" for name, value in properties.items()],
    }


@pytest.mark.parametrize(
    "way",
    ["tls", "mutual", "locked-key", "scram-512", "scram-256", "plain", "sasl-without-tls", "properties"],
)
def test_a_secured_listener_lets_commands_write_and_read(secured_broker, tmp_path, way):
    with closing(Deployment(secured_broker.address, tmp_path)) as deployment:
        options = [*ways_in(secured_broker)[way], "--prefix", deployment.prefix]
        assert invoke("topics", *options).exit_code == 0
        deployment.produce("alerts", [{"id": "through"}])
        assert invoke("tail", "alerts", "--json", "--until-end", *options).stdout == '{"id":"through"}\n'


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_wrong_password_gives_one_line_without_it(secured_broker, mechanism):
    line = failure_line(
        *("topics", "--broker", secured_broker.addresses["SASL_TLS"], "--tls-ca", secured_broker.security.ca),
        *("--sasl-username", "admin", "--sasl-mechanism", mechanism),
        STREAMIDS_SASL_PASSWORD=WRONG_PASSWORD,
    )
    assert "refused the user name or password" in line
    assert WRONG_PASSWORD not in line


@pytest.mark.parametrize(
    ("listener", "files", "cause"),
    [
        ("TLS", {"ca": "other_ca"}, "certificate is not trusted"),
        ("TLS", {}, "may want TLS"),
        ("PLAINTEXT", {"ca": "ca"}, "TLS handshake failed"),
        ("SASL_TLS", {"ca": "ca"}, "may want SASL"),
        ("MTLS", {"ca": "ca"}, "wants a client certificate"),
        ("MTLS", {"ca": "ca", "cert": "stranger"}, "wants a client certificate"),
        ("MTLS", {"ca": "ca", "cert": "client_cert", "key": "locked_client_key"}, "--tls-key-password"),
        ("TLS", {"ca": "client_key"}, "--tls-ca holds no certificate"),
    ],
)
def test_a_wrong_certificate_or_protocol_is_named(secured_broker, listener, files, cause):
    options = [f"--tls-{option}={getattr(secured_broker.security, name)}" for option, name in files.items()]
    assert cause in failure_line("topics", "--broker", secured_broker.addresses[listener], *options)


def test_a_certificate_for_another_host_is_refused(secured_broker):
    address = secured_broker.addresses["TLS"].replace("127.0.0.1", "localhost")
    line = failure_line("topics", "--broker", address, "--tls-ca", secured_broker.security.ca)
    assert "another host name" in line


@pytest.mark.parametrize(
    "command",
    [
        ["topics"],
        ["worker"],
        ["tail", "alerts"],
        ["replay", __file__],
        ["label", "flows:0:1", "benign"],
        ["model", "show"],
        ["allow", "list"],
    ],
    ids=lambda command: command[0],
)
def test_a_closed_port_gives_one_line(command, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    done = Deployment(address, tmp_path).run(*command, check=False, timeout=60)
    assert done.returncode == 1
    (line,) = (done.stdout + done.stderr).splitlines()
    assert f"Cannot connect to Kafka at {address}: connection refused" in line


def test_a_port_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer" in failure_line("topics", "--broker", f"127.0.0.1:{silent.getsockname()[1]}")
