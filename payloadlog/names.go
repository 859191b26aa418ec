package payloadlog

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The words of a name decide whether its value is secret.
var (
	// These are secret anywhere in a name, unless it ends in a description.
	secretWords = newWordSet(`password passwd passphrase passcode secret credential authorization
		apikey appkey authkey accesskey accountkey clientkey encryptionkey licensekey masterkey privatekey
		secretkey sessionkey sharedkey signingkey subscriptionkey connectionstring`)
	descriptions = newWordSet(`id name type kind count length size url uri endpoint path arn ref version
		at on date time age expiry expires expiration policy status state scope method format prefix
		required enabled changed expired error`)

	// These are secret at the end of a name, where only formSuffixes may follow them.
	secretEndings = newWordSet(`token cookie sessionid sessid secretid authcode backupcode recoverycode
		codeverifier clientassertion samlresponse amzsignature googsignature oauthsignature`)
	// These too, but only as whole words: "pin" is not the end of "spin".
	shortSecrets = newWordSet(`auth bearer creds cvc cvv jwt otp pass pin psk pw pwd sig totp`)
	formSuffixes = newWordSet(`value string text data header code hash hex base pem raw plain encrypted key`)

	// A token after one of these marks a place or a limit, and grants nothing.
	harmlessTokens = newWordSet(`page nextpage prevpage paging pagination continuation nextcontinuation
		next prev previous forward backward cursor sync resume delta skip idempotency max per`)
	// Tokens in the plural are a model's unit of text, except after one of these.
	credentialTokens = newWordSet(`access api auth bearer id oauth refresh session`)

	// In a pair, one member holds a field's name and another holds its value.
	pairLabels = newWordSet(`name key field header param parameter label type id`)
	pairValues = newWordSet(`value values val`)
)

// secretName applies the built-in rules to the name of a field.
func secretName(name []byte) bool {
	name = trimName(name)
	for end := len(name); end > 0; end-- {
		if end < len(name) && isLower(name[end]) || !is(name[end-1], alnum) || !startsWord(name, end) {
			continue
		}
		if secretWords.hasSuffix(singular(name[:end])) {
			if end == len(name) || !descriptions.endsWithWord(name) {
				return true
			}
			break
		}
	}
	for !secretEnding(name) {
		rest, ok := formSuffixes.cutWord(name)
		if last := len(name) - 1; !ok && toLower(at(name, last)) == 'b' && startsWord(name, last) {
			rest, ok = name[:last], true // b64, without its digits
		}
		if !ok {
			return false
		}
		name = trimName(rest)
	}
	return true
}

func secretEnding(name []byte) bool {
	one := singular(name)
	if !secretEndings.hasSuffix(one) {
		return shortSecrets.endsWithWord(name)
	}
	kind, isToken := cutEnding(one, "token")
	switch {
	case !isToken:
		return true
	case len(one) < len(name):
		return credentialTokens.endsWithWord(trimName(kind))
	}
	return !harmlessTokens.endsWithWord(trimName(kind))
}

// namedField reports whether name ends in one of the folded fields.
func namedField(name []byte, fields []string) bool {
	if len(fields) == 0 {
		return false
	}
	if slices.ContainsFunc(name, func(c byte) bool { return c >= utf8.RuneSelf }) {
		name = bytes.Map(func(r rune) rune {
			if r < utf8.RuneSelf {
				return r // its case may be what divides the words
			}
			return unicode.ToLower(r)
		}, name)
	}
	for _, candidate := range [][]byte{name, trimName(name)} {
		for _, field := range fields {
			if rest, ok := cutEnding(candidate, field); ok && startsWord(candidate, len(rest)) {
				return true
			}
		}
	}
	return false
}

// foldName returns name in lower case, without separators.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && isSeparator(byte(r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// A wordSet is a set of folded words, grouped by their last two letters so that
// most names are ruled out by one lookup.
type wordSet struct {
	index   [32][32]uint8 // into buckets, and small enough to stay in a cache
	buckets [][]string    // the first is empty
}

func newWordSet(words string) *wordSet {
	v := wordSet{buckets: make([][]string, 1)}
	for w := range strings.FieldsSeq(words) {
		bucket := &v.index[w[len(w)-1]%32][w[len(w)-2]%32]
		if *bucket == 0 {
			*bucket = uint8(len(v.buckets))
			v.buckets = append(v.buckets, nil)
		}
		v.buckets[*bucket] = append(v.buckets[*bucket], w)
	}
	return &v
}

// candidates returns the words that may end name. Modulo 32, a letter is the same
// in either case.
func (v *wordSet) candidates(name []byte) []string {
	for i := len(name) - 2; i >= 0; i-- {
		if is(name[i], alnum) {
			return v.buckets[v.index[name[len(name)-1]%32][name[i]%32]]
		}
	}
	return nil
}

// hasSuffix reports whether name ends in one of the words, even within a longer one.
func (v *wordSet) hasSuffix(name []byte) bool {
	for _, w := range v.candidates(name) {
		if _, ok := cutEnding(name, w); ok {
			return true
		}
	}
	return false
}

// cutWord removes one of the words from the end of name, if it is a whole word there.
func (v *wordSet) cutWord(name []byte) (rest []byte, ok bool) {
	for _, w := range v.candidates(name) {
		if rest, ok := cutEnding(name, w); ok && startsWord(name, len(rest)) {
			return rest, true
		}
	}
	return nil, false
}

func (v *wordSet) endsWithWord(name []byte) bool {
	_, ok := v.cutWord(name)
	return ok
}

// cutEnding removes a folded ending from name, ignoring case and separators.
func cutEnding(name []byte, ending string) (rest []byte, ok bool) {
	i := len(name)
	for j := len(ending); j > 0; {
		if i--; i < 0 {
			return nil, false
		}
		if toLower(name[i]) == ending[j-1] {
			j--
		} else if !isSeparator(name[i]) {
			return nil, false
		}
	}
	return name[:i], true
}

// startsWord reports whether one word of name ends, or another starts, at i.
func startsWord(name []byte, i int) bool {
	if i == 0 || i == len(name) {
		return true
	}
	before, c := name[i-1], name[i]
	if isUpper(before) && isUpper(c) {
		return isLower(at(name, i+1)) // the K of APIKey
	}
	return !isLower(c) || !isLower(toLower(before))
}

// trimName removes what may trail a name without changing it: password2, token[0].
func trimName(name []byte) []byte {
	for len(name) > 0 && (isSeparator(name[len(name)-1]) || isDigit(name[len(name)-1])) {
		name = name[:len(name)-1]
	}
	return name
}

func singular(name []byte) []byte {
	if toLower(at(name, len(name)-1)) == 's' {
		return name[:len(name)-1]
	}
	return name
}

func isSeparator(c byte) bool { return c < utf8.RuneSelf && !is(c, alnum) }

func toLower(c byte) byte {
	if isUpper(c) {
		return c + 'a' - 'A'
	}
	return c
}
