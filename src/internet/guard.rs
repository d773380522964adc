//! Which URLs and addresses may be reached. Pure.

use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use url::Url;

use crate::config::Place;
use crate::text::title;

const MAX_URL_BYTES: usize = 4096;

/// The special-purpose ranges, multicast, and the address at which Azure serves its own machines.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 \
    203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

/// A URL as a model or, with a `base`, a redirect or a link gave it.
pub fn parse(text: &str, base: Option<&Url>) -> Result<Url, String> {
    let url = Url::options().base_url(base).parse(text).map_err(|cause| format!("that is not a URL: {cause}"))?;
    if url.as_str().len() > MAX_URL_BYTES {
        Err(format!("a URL of more than {MAX_URL_BYTES} bytes is refused"))
    } else if !matches!(url.scheme(), "http" | "https") {
        Err(format!("a {}: URL is refused; only http and https are read", title(url.scheme(), 20)))
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("a URL with a user or password is refused".to_owned())
    } else {
        Ok(url)
    }
}

/// Those of the addresses of `target` that may be connected to. There is at least one.
pub fn vet(target: &Place, mut addresses: Vec<SocketAddr>, listed: &[Place]) -> Result<Vec<SocketAddr>, String> {
    addresses.retain(|address| is_public(address.ip()) || listed.iter().any(|place| covers(place, target, *address)));
    if addresses.is_empty() {
        return Err(format!(
            "{target} is refused: it is a private or local address, and research.allow_private does not list it"
        ));
    }
    Ok(addresses)
}

fn covers(place: &Place, target: &Place, address: SocketAddr) -> bool {
    match place {
        Place::Name { name, port } => {
            matches!(target, Place::Name { name: asked, .. } if asked == name)
                && port.is_none_or(|port| port == address.port())
        }
        Place::Socket(socket) => (socket.ip(), socket.port()) == (address.ip(), address.port()),
        Place::Range(range) => range.contains(&address.ip()),
    }
}

fn is_public(address: IpAddr) -> bool {
    static RANGES: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| NOT_PUBLIC.split(' ').map(|range| range.parse().expect("a valid built-in range")).collect());
    let is_special = RANGES.iter().any(|range| range.contains(&address));
    let IpAddr::V6(address) = address else { return !is_special };
    let [.., a, b, c, d] = address.octets();
    match address.segments() {
        // NAT64, by which a network without IPv4 reaches all of it.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public([a, b, c, d].into()),
        // ISATAP, a tunnel to the IPv4 address at the end.
        [_, _, _, _, 0 | 0x200, 0x5efe, ..] => false,
        // Only 2000::/3 is given out for the public internet.
        [first, ..] => first >> 13 == 1 && !is_special,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `found` stands for what a name resolves to. No socket is opened.
    fn vetted(url: &str, found: &str, listed: &str) -> Vec<String> {
        let url = parse(url, None).unwrap();
        let (target, port) = (Place::of(&url).unwrap(), url.port_or_known_default().unwrap());
        let addresses = match target {
            Place::Socket(address) => vec![address],
            _ => found.split(' ').map(|address| SocketAddr::new(address.parse().unwrap(), port)).collect(),
        };
        let listed: Vec<Place> = listed.split_whitespace().map(|text| text.to_owned().try_into().unwrap()).collect();
        vet(&target, addresses, &listed).unwrap_or_default().iter().map(|address| address.ip().to_string()).collect()
    }

    #[test]
    fn no_spelling_of_a_private_address_passes() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 １２７.0.0.1 0 0.0.0.0 10.1.2.3 172.16.0.1 \
            172.31.255.255 192.168.1.1 169.254.169.254 168.63.129.16 100.64.0.1 100.100.100.200 192.0.0.192 \
            198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [::10.0.0.1] [::ffff:127.0.0.1] \
            [::ffff:a9fe:a9fe] [::ffff:0:10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] \
            [2600::5efe:10.0.0.1] [fe80::1] [fec0::1] [fd00:ec2::254] [ff02::1] [2001:db8::1]";
        for host in hosts.split_whitespace() {
            assert_eq!(vetted(&format!("http://{host}/"), "", ""), [""; 0], "{host}");
        }
    }

    #[test]
    fn public_addresses_pass() {
        for host in "9.255.255.255 11.0.0.0 100.128.0.0 172.32.0.0 223.1.1.1 [2600::1] [64:ff9b::11.0.0.1]".split(' ') {
            assert_eq!(vetted(&format!("https://{host}/"), "", "").len(), 1, "{host}");
        }
    }

    #[test]
    fn a_name_keeps_only_its_permitted_addresses() {
        assert_eq!(vetted("http://a.test", "10.0.0.1 11.0.0.1 ::1", ""), ["11.0.0.1"]);
        assert_eq!(vetted("http://a.test", "10.0.0.1 10.0.0.2", "10.0.0.2"), ["10.0.0.2"]);
    }

    #[test]
    fn an_entry_covers_what_it_names_and_no_more() {
        let passes = |listed| !vetted("http://Wiki.test.:81/", "10.0.0.7", listed).is_empty();
        for listed in ["wiki.test", "WIKI.test:81", "10.0.0.7", "10.0.0.7:81", "10.0.0.0/29"] {
            assert!(passes(listed), "{listed}");
        }
        for listed in ["test", "a.wiki.test", "wiki.test:80", "10.0.0.8", "10.0.0.7:80", "10.0.0.0/30", "::/0"] {
            assert!(!passes(listed), "{listed}");
        }
        assert_eq!(vetted("http://[fd00::1]:81", "", "[fd00::1]:81"), ["fd00::1"]);
    }

    #[test]
    fn bad_entries_and_urls_are_refused() {
        for entry in ["", "*", "*.test", "http://a.test", "a.test:99999", "10.1", "10.0.0.0/33", "a.test/x"] {
            assert!(Place::try_from(entry.to_owned()).is_err(), "{entry}");
        }
        let long = format!("http://a.test/{}", "x".repeat(MAX_URL_BYTES));
        for url in ["file:///a", "ftp://a.test", "data:,x", "http://u@a.test", "http://:p@a.test", "a.test", &long] {
            assert!(parse(url, None).is_err(), "{url}");
        }
    }
}
