package payloadlog

import (
	"regexp"
	"slices"
)

// Rules are additions to a [Redactor]'s built-in rules.
type Rules struct {
	// Fields are names whose values are secret, in any case and with any
	// separators. A field also covers the names that end in it as whole words:
	// "ssn" covers "customerSSN", but not "issn".
	Fields []string
	// Patterns match secrets. In JSON they are tried on each string and number
	// by itself. Unlike the other rules, each costs a pass of a regexp.
	Patterns []*regexp.Regexp
	// Values are exact secrets, such as the credential in use. They are also
	// found JSON-escaped, URL-encoded, XML-escaped and base64-encoded. One of under
	// five bytes is found only as a word of its own.
	Values []string
}

// A Redactor replaces secrets with [REDACTED]. The zero value applies the
// built-in rules, which find a secret in two ways:
//
//   - By the name of its field, such as dbPassword, X-Api-Key or client_secret,
//     or by a label beside it, as in {"name":"password","value":"…"}. Names that
//     only look alike, such as max_tokens, next_page_token and author, are left.
//   - By its shape: bearer and basic credentials, JWTs, private keys, the user
//     and password in a URL, and keys with a well-known prefix.
//
// It reads JSON, XML, forms, query strings and plain text, whole or broken, and
// any of them escaped inside another. Where the end of a secret is unclear, it
// removes too much rather than too little.
//
// A Redactor is immutable, and safe for concurrent use.
type Redactor struct {
	// Behind a pointer, so that printing a Redactor shows no credential.
	added *additions
}

// additions are Rules in the form in which they are searched for.
type additions struct {
	fields   []string
	patterns []*regexp.Regexp
	needles  *needles
}

// With returns a redactor that applies r's rules and these. It ignores empty
// names and values and nil patterns, and is cheap enough to use for each call.
func (r Redactor) With(rules Rules) Redactor {
	if len(rules.Fields)+len(rules.Patterns)+len(rules.Values) == 0 {
		return r
	}
	var a additions
	if r.added != nil {
		a = additions{slices.Clip(r.added.fields), slices.Clip(r.added.patterns), r.added.needles}
	}
	for _, name := range rules.Fields {
		if field := foldName(name); field != "" {
			a.fields = append(a.fields, field)
		}
	}
	for _, pattern := range rules.Patterns {
		if pattern != nil {
			a.patterns = append(a.patterns, pattern)
		}
	}
	a.needles = a.needles.with(rules.Values)
	return Redactor{&a}
}

// Redact returns data with its secrets replaced and every other byte kept. Valid
// JSON stays valid: a secret object, array or number becomes a string. It takes
// time linear in the length of data, which it does not modify, and returns data
// itself if there is no secret.
func (r Redactor) Redact(data []byte) []byte {
	var found spans
	s := scanner{Redactor: r, data: data, found: &found}
	s.document()
	return found.replace(data)
}

// Secret reports whether the value of a field with this name is redacted.
func (r Redactor) Secret(fieldName string) bool {
	return r.secret([]byte(fieldName))
}

func (r Redactor) secret(name []byte) bool {
	return secretName(name) || r.added != nil && namedField(name, r.added.fields)
}
