package operation

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
)

// AnyMethod is the method of a request that may be taken for any.
const AnyMethod = "*"

// A Pattern is an operation, or one request, in the parts by which a server tells
// requests apart.
type Pattern struct {
	// Method is the one on the wire: POST for SOAP and MCP. It is empty for a function.
	Method string
	// Port is empty for 80 and 443.
	Host, Port string
	// Path has "{}" for each variable, or "{+}" after [Pattern.Spanned].
	Path string
	// Name is the SOAP body element or the upstream tool.
	Name string
}

// Parse takes apart the name of an operation.
func Parse(operation string) (p Pattern) {
	method, address, _ := strings.Cut(operation, " ")
	host, below, found := strings.Cut(address, "/")
	if !found || method == function {
		return p
	}
	if i := strings.LastIndexByte(below, ' '); i >= 0 && IsProtocol(method) {
		method, below, p.Name = http.MethodPost, below[:i], below[i+1:]
	}
	p.Method, p.Host, p.Path = routed(method), host, withoutParameters("/"+below)
	if name, port, err := net.SplitHostPort(host); err == nil {
		p.Host, p.Port = name, port
	}
	return p
}

// Overridden returns p, and then p under each of the methods.
func (p Pattern) Overridden(methods []string) []Pattern {
	patterns := []Pattern{p}
	for _, method := range methods {
		p.Method = routed(method)
		patterns = append(patterns, p)
	}
	return patterns
}

// Readings returns what servers may take a request for, given the methods that it
// names. Some unescape a path before they route it, and others after.
func Readings(methods []string, u *url.URL, name string) (readings []Pattern) {
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		unescaped, _ := url.PathUnescape(segment) // EscapedPath is valid.
		segments[i] = strings.ReplaceAll(unescaped, "/", "%2f")
	}
	whole := strings.ReplaceAll(u.Path, `\`, "/")
	p := Parse(Requested(http.MethodGet, u))
	p.Name = name
	for _, method := range methods {
		for _, spelling := range []string{strings.Join(segments, "/"), whole} {
			p.Method, p.Path = routed(strings.ToUpper(method)), withoutParameters(strings.ToLower(spelling))
			if !slices.Contains(readings, p) {
				readings = append(readings, p)
			}
		}
	}
	return readings
}

// routed returns the method whose handler runs. Most servers answer HEAD with that of GET.
func routed(method string) string {
	if method == http.MethodHead {
		return http.MethodGet
	}
	return method
}

// withoutParameters drops the ";name=value" of each segment, as servlet containers do.
func withoutParameters(p string) string {
	segments := strings.Split(p, "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";")
	}
	return path.Join("/", strings.Join(segments, "/"))
}

// Holds reports whether all the requests of other are p's, if the two hosts are one server.
func (p Pattern) Holds(other Pattern) bool { return p.alike(other) && Fits(p.Path, other.Path) }

// Overlaps is [Pattern.Holds] for some of the requests of other.
func (p Pattern) Overlaps(other Pattern) bool {
	if !p.alike(other) {
		return false
	}
	if Spans(p.Path) {
		return Fits(p.Path, other.Path)
	}
	// This runs for each tool and quarantine, so it allocates nothing for paths that differ in a word.
	theirs, more := other.Path, true
	for ours := range strings.SplitSeq(p.Path, "/") {
		if !more {
			return false
		}
		var segment string
		if segment, theirs, more = strings.Cut(theirs, "/"); !segmentsOverlap(ours, segment) {
			return false
		}
	}
	return !more
}

// alike compares all but the hosts and the paths. A REST request can carry any SOAP
// element or MCP call in its body.
func (p Pattern) alike(other Pattern) bool {
	return p.Method != "" && (p.Method == other.Method || other.Method == AnyMethod) && p.Port == other.Port &&
		(p.Name == other.Name || p.Name == "" || other.Name == "")
}

// EndsWith reports whether p's last segments fit a path template.
func (p Pattern) EndsWith(template string) bool {
	if Spans(template) {
		return Fits(span+template, p.Path)
	}
	segments, n := strings.Split(p.Path, "/"), strings.Count(template, "/")
	return n < len(segments) && Fits(template, "/"+strings.Join(segments[len(segments)-n:], "/"))
}

// NamesAnother reports whether other has a word where own has a variable, and so is
// an endpoint of its own: "/users/me" beside "/users/{}". With a digit in it, as in
// "/users/7", the word is taken for a value of the variable.
func NamesAnother(other, own string) bool {
	if before, _, spans := strings.Cut(own, span); spans {
		after := own[strings.LastIndex(own, span)+len(span):]
		value := strings.TrimSuffix(strings.TrimPrefix(other, before), after)
		return Fits(own, other) && Shadows(other, own) && (strings.Contains(value, "{") || !strings.ContainsAny(value, "0123456789"))
	}
	return Shadows(other, own) && slices.EqualFunc(strings.Split(other, "/"), strings.Split(own, "/"), func(theirs, ours string) bool {
		return theirs == ours || !strings.ContainsAny(theirs, "0123456789")
	})
}

// Address returns the address of a host that needs no lookup, as [Machine] has it.
func Address(host string) (_ netip.Addr, known bool) {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") { // RFC 6761
		return Machine(netip.IPv6Loopback()), true
	}
	addr, err := netip.ParseAddr(host)
	return Machine(addr), err == nil
}

// Machine returns one address for all those that are known to lead to one machine.
func Machine(addr netip.Addr) netip.Addr {
	if addr = addr.WithZone("").Unmap(); addr.IsLoopback() || addr.IsUnspecified() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return addr
}
