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
	secretWords = newVocabulary(`password passwd passphrase passcode secret credential authorization
		apikey appkey authkey accesskey accountkey clientkey encryptionkey licensekey masterkey privatekey
		secretkey sessionkey sharedkey signingkey subscriptionkey connectionstring`)
	descriptions = newVocabulary(`id name type kind count length size url uri endpoint path arn ref version
		at on date time age expiry expires expiration policy status state scope method format prefix
		required enabled changed expired error`)

	// These are secret at the end of a name, where only forms may follow them.
	secretEndings = newVocabulary(`token cookie sessionid sessid secretid authcode backupcode recoverycode
		codeverifier clientassertion samlresponse amzsignature googsignature oauthsignature`)
	// These too, but only as whole words: "pin" is not the end of "spin".
	shortSecrets = newVocabulary(`auth bearer creds cvc cvv jwt otp pass pin psk pw pwd sig totp`)
	forms        = newVocabulary(`value string text data header code hash hex base pem raw plain encrypted key`)

	// A token after one of these marks a place or a limit, and grants nothing.
	harmlessTokens = newVocabulary(`page nextpage prevpage paging pagination continuation nextcontinuation
		next prev previous forward backward cursor sync resume delta skip idempotency max per`)
	// Tokens in the plural are a model's unit of text, except after one of these.
	credentialTokens = newVocabulary(`access api auth bearer id oauth refresh session`)

	// In a pair, one member holds a field's name and another holds its value.
	pairLabels = newVocabulary(`name key field header param parameter label type id`)
	pairValues = newVocabulary(`value values val`)
)

// secretName applies the built-in rules to the name of a field.
func secretName(name []byte) bool {
	name = trimName(name)
	for end := len(name); end > 0; end-- {
		if end < len(name) && isLower(name[end]) || !is(name[end-1], alnum) || !startsWord(name, end) {
			continue
		}
		if secretWords.trails(singular(name[:end])) {
			if end == len(name) || !descriptions.ends(name) {
				return true
			}
			break
		}
	}
	for !secretEnding(name) {
		rest, ok := forms.cutWord(name)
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
	if !secretEndings.trails(one) {
		return shortSecrets.ends(name)
	}
	kind, isToken := cutEnding(one, "token")
	switch {
	case !isToken:
		return true
	case len(one) < len(name):
		return credentialTokens.ends(trimName(kind))
	}
	return !harmlessTokens.ends(trimName(kind))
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

// A vocabulary is a set of folded words, filed by their last two letters so that
// most names are ruled out by one lookup.
type vocabulary struct {
	index [32][32]uint8 // into files, and small enough to stay in a cache
	files [][]string    // the first is empty
}

func newVocabulary(words string) *vocabulary {
	v := vocabulary{files: make([][]string, 1)}
	for w := range strings.FieldsSeq(words) {
		file := &v.index[w[len(w)-1]%32][w[len(w)-2]%32]
		if *file == 0 {
			*file = uint8(len(v.files))
			v.files = append(v.files, nil)
		}
		v.files[*file] = append(v.files[*file], w)
	}
	return &v
}

// candidates returns the words that may end name. Modulo 32, a letter is the same
// in either case.
func (v *vocabulary) candidates(name []byte) []string {
	for i := len(name) - 2; i >= 0; i-- {
		if is(name[i], alnum) {
			return v.files[v.index[name[len(name)-1]%32][name[i]%32]]
		}
	}
	return nil
}

// trails reports whether name ends in one of the words, even within a longer one.
func (v *vocabulary) trails(name []byte) bool {
	for _, w := range v.candidates(name) {
		if _, ok := cutEnding(name, w); ok {
			return true
		}
	}
	return false
}

// cutWord removes one of the words from the end of name, if it is a whole word there.
func (v *vocabulary) cutWord(name []byte) (rest []byte, ok bool) {
	for _, w := range v.candidates(name) {
		if rest, ok := cutEnding(name, w); ok && startsWord(name, len(rest)) {
			return rest, true
		}
	}
	return nil, false
}

func (v *vocabulary) ends(name []byte) bool {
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
