from ipaddress import ip_address, ip_network

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from streamids.features.addresses import Networks, parse_addresses


def parsed(*texts):
    return parse_addresses(pl.Series(texts, dtype=pl.String))


@given(st.lists(st.ip_addresses(), max_size=30))
def test_addresses_parse_as_the_standard_library_reads_them(addresses):
    high, low, known = parsed(*map(str, addresses))
    expected = [int(address) + (0xFFFF << 32) * (address.version == 4) for address in addresses]
    assert [int(upper) << 64 | int(lower) for upper, lower in zip(high, low, strict=True)] == expected
    assert known.all()


@given(st.ip_addresses(), st.integers(1, 32), st.integers(0, 3), st.sampled_from([-1, 0, 1]))
def test_a_network_holds_its_first_and_last_address_and_no_neighbour(address, bits, words, step):
    network = ip_network((address, bits + 32 * words * (address.version == 6)), strict=False)
    numbers = [(int(edge) + step) % 2**address.max_prefixlen for edge in (network[0], network[-1])]
    near = [type(address)(number) for number in numbers]
    assert Networks([network]).hold(parsed(*map(str, near))).tolist() == [each in network for each in near]


@given(
    st.lists(st.none() | st.text() | st.text("0123456789.", max_size=16) | st.just("10.0.0.1"), max_size=9)
)
def test_any_text_has_the_same_identity_alone_as_among_others(texts):
    together = parsed(*texts)
    assert together.identities().tolist() == [parsed(text).identities()[0] for text in texts]
    assert together.known.tolist() == [text is not None for text in texts]


def test_spellings_of_one_address_are_one_host():
    assert len(set(parsed("10.1.2.3", "::ffff:10.1.2.3", "010.001.002.003").identities())) == 1
    assert len(set(parsed("fe80::1", "FE80:0:0:0:0:0:0:1", "fe80::1%eth0").identities())) == 1


def test_hosts_of_neighbouring_subnets_do_not_share_identities():
    v4 = [str(ip_address("10.0.0.0") + number) for number in range(5000)]
    v6 = [f"2001:db8:0:{subnet:x}::{host:x}" for subnet in range(70) for host in range(70)]
    assert len(set(parsed(*v4, *v6).identities())) == len(v4) + len(v6)
