package payloadlog

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// minKeyBody is the least that must follow a prefix for the whole to be a key.
	minKeyBody = 12
	// maxUserInfo bounds the search for the "@" after a malformed password.
	maxUserInfo = 256

	ownKeyPrefix = "mcpgov_"
)

// keyPrefixes are what well-known issuers begin their keys with.
var keyPrefixes = strings.Fields(`AKIA ASIA AIza GOCSPX- ya29. SG. hvs. sk- sk_live_ sk_test_ rk_live_
	rk_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-
	npm_ pypi- hf_ shpat_ shpss_ dop_v1_ dckr_pat_`)

// A trigrams is a lossy set of three-byte beginnings: for each position and byte,
// a bit for each member that has that byte there.
type trigrams [3][256]uint64

// shapeStarts rules out nearly every position of a text in three lookups.
var shapeStarts = func() *trigrams {
	var t trigrams
	others := []string{"://", "---", "eyJ", "bea", "Bea", "BEA", "bas", "Bas", "BAS", ownKeyPrefix}
	for n, start := range slices.Concat(keyPrefixes, others) {
		for position := range t {
			t[position][start[position]] |= 1 << (n % 64)
		}
	}
	return &t
}()

// next returns the first index from i on at which a member may start, or len(b).
func (t *trigrams) next(b []byte, i int) int {
	for ; i+2 < len(b); i++ {
		if t[0][b[i]]&t[1][b[i+1]]&t[2][b[i+2]] != 0 {
			return i
		}
	}
	return len(b)
}

// shapes finds the secrets that are recognised by their format, whatever field holds them.
func (s *scanner) shapes() {
	b := s.data
	for i := shapeStarts.next(b, 0); i < len(b); {
		var start, end int
		switch c := b[i]; {
		case c == ':':
			start, end = userInfo(b, i)
		case c == '-':
			start, end = i, privateKeyEnd(b, i)
		case c == ownKeyPrefix[0]:
			start, end = i, ownKeyEnd(b, i)
		case is(at(b, i-1), alnum): // the rest only start a word
		case c == 'e':
			start, end = jwt(b, i)
		case c == 'b' || c == 'B':
			start, end = schemeCredential(b, i)
		default:
			start, end = i, keyEnd(b, i)
		}
		if end > start {
			s.hide(start, end)
		}
		i = shapeStarts.next(b, max(end, i+1))
	}
}

// ownKeyEnd returns the end of this module's own API key at i, even if it was cut
// short, or else i.
func ownKeyEnd(b []byte, i int) int {
	if !hasPrefix(b[i:], ownKeyPrefix) {
		return i
	}
	body := i + len(ownKeyPrefix)
	end := body
	for c := at(b, end); isDigit(c) || 'a' <= c && c <= 'f'; c = at(b, end) {
		end++
	}
	if end-body < minKeyBody {
		return i
	}
	return end
}

// keyEnd returns the end of the key with a well-known prefix at i, or else i.
func keyEnd(b []byte, i int) int {
	for _, prefix := range keyPrefixes {
		if !hasPrefix(b[i:], prefix) {
			continue
		}
		body := i + len(prefix)
		sample := b[body:min(body+4*minKeyBody, len(b))]
		if sample = sample[:skip(sample, 0, word)]; len(sample) >= minKeyBody && looksRandom(sample) {
			return dottedEnd(b, body)
		}
	}
	return i
}

// jwt returns the bounds of the JWT at i. Its dots set it apart from other
// base64-encoded JSON, such as a paging cursor, for which the bounds are empty
// and lie at its end.
func jwt(b []byte, i int) (start, end int) {
	if !hasPrefix(b[i:], "eyJ") {
		return 0, 0
	}
	header := skip(b, i, word)
	for at(b, header) == '=' {
		header++
	}
	if at(b, header) == '.' {
		if end = dottedEnd(b, header); end > header {
			return i, end
		}
	}
	return header, header
}

// dottedEnd returns the end of the words from i on that are joined by dots.
func dottedEnd(b []byte, i int) int {
	end := i
	for c := at(b, i); is(c, word) || c == '.' || c == '='; c = at(b, i) {
		if i++; c != '.' {
			end = i
		}
	}
	return end
}

// schemeCredential returns the bounds of the credential after a Bearer or Basic at i.
func schemeCredential(b []byte, i int) (start, end int) {
	scheme := b[i:skip(b, i, alnum)]
	bearer := bytes.EqualFold(scheme, []byte("bearer"))
	if !bearer && !bytes.EqualFold(scheme, []byte("basic")) || !is(at(b, i+len(scheme)), blank) {
		return 0, 0
	}
	start = skip(b, i+len(scheme), blank)
	end = start
	for c := at(b, end); is(c, base64Char) || c == '.' || c == '~' || c == '|'; c = at(b, end) {
		end++
	}
	token := bytes.TrimRight(b[start:end], ".")
	for end = start + len(token); at(b, end) == '='; {
		end++
	}

	// Both words are also English: "bearer token missing", "basic plan".
	if bearer && (len(token) >= 16 || len(token) >= 4 && (looksRandom(token) || bytes.ContainsAny(token, "-_."))) {
		return start, end
	}
	if pair, err := base64.RawStdEncoding.AppendDecode(nil, token); !bearer && err == nil && isUserPassword(pair) {
		return start, end
	}
	return 0, 0
}

func isUserPassword(pair []byte) bool {
	return utf8.Valid(pair) && bytes.IndexByte(pair, ':') >= 0
}

// privateKeyEnd returns the end of the PEM private key at i, or else i.
func privateKeyEnd(b []byte, i int) int {
	const begin, dashes = "-----BEGIN ", "-----"
	if !hasPrefix(b[i:], begin) {
		return i
	}
	label := b[i+len(begin) : past(b, i+len(begin), dashes)]
	if !bytes.Contains(label, []byte("PRIVATE KEY")) {
		return i
	}
	return past(b, past(b, i, "-----END "), dashes)
}

// userInfo returns the bounds of the user and password after a "://" at i. The
// user goes too, because it is often a token.
func userInfo(b []byte, i int) (start, end int) {
	if !hasPrefix(b[i:], "://") {
		return 0, 0
	}
	start = i + len("://")
	authority := upTo(b[start:], "/?#\"<> \t\r\n")
	if n := bytes.LastIndexByte(authority, '@'); n >= 0 {
		return start, start + n
	}
	// A "port" that is no number is a password with a character left unescaped.
	_, port, _ := bytes.Cut(authority, []byte(":"))
	if len(port) > 0 && authority[0] != '[' && slices.ContainsFunc(port, func(c byte) bool { return !isDigit(c) }) {
		if n := bytes.LastIndexByte(upTo(b[start:min(start+maxUserInfo, len(b))], "\" \t\r\n"), '@'); n >= 0 {
			return start, start + n
		}
	}
	return 0, 0
}

func upTo(b []byte, stops string) []byte {
	if n := bytes.IndexAny(b, stops); n >= 0 {
		return b[:n]
	}
	return b
}

// looksRandom reports whether token has what a word lacks: a digit, or a capital
// after its first letter.
func looksRandom(token []byte) bool {
	return slices.ContainsFunc(token, isDigit) || slices.ContainsFunc(token[1:], isUpper)
}
