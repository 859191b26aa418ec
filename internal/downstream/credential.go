package downstream

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Credential is an auth profile with its secret at hand. The zero Credential is none.
type Credential struct {
	profile *mapping.AuthProfile
	secret  string
}

// Credential fetches the secret of the route's auth profile. The error is an [*Error].
func (s *Sender) Credential(ctx context.Context, r *Route) (Credential, error) {
	if r.Auth == nil {
		return Credential{}, nil
	}
	secret, err := s.Secrets(ctx, r.Tenant, r.Auth.Secret)
	secret = strings.TrimRight(secret, "\r\n") // A secret read from a file usually ends in a newline.
	switch {
	case err != nil:
	case secret == "":
		err = errors.New("it is empty")
	case !httpguts.ValidHeaderFieldValue(secret):
		err = errors.New("it holds a control character")
	default:
		return Credential{profile: r.Auth, secret: secret}, nil
	}
	return Credential{}, &Error{Message: "the tool's credential is not available", Cause: fmt.Errorf("looking up %s failed (%w)", r.Auth.Secret, err)}
}

// Values returns the texts that would give the credential away.
func (c Credential) Values() []string {
	switch {
	case c.profile == nil:
		return nil
	case c.profile.Type == mapping.Basic:
		return []string{c.secret, c.basic()}
	}
	return []string{c.secret}
}

// minTelling is the length from which a text is unlikely to be ordinary data too.
const minTelling = 8

// In reports whether a JSON text repeats the credential as it was sent.
func (c Credential) In(text []byte) bool {
	if c.profile == nil {
		return false
	}
	values := slices.DeleteFunc(append(c.Values(), url.QueryEscape(c.secret)), func(v string) bool { return len(v) < minTelling })
	if bytes.IndexByte(text, '\\') < 0 {
		return slices.ContainsFunc(values, func(v string) bool { return bytes.Contains(text, []byte(v)) })
	}
	// Encoders differ in what they escape, so compare what the strings say.
	for dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); ; {
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		if said := token.String(); slices.ContainsFunc(values, func(v string) bool { return strings.Contains(said, v) }) {
			return true
		}
	}
}

func (c Credential) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(c.profile.Username + ":" + c.secret))
}

func (c Credential) apply(req *http.Request) {
	switch p := c.profile; {
	case p == nil:
	case p.Type == mapping.Bearer:
		req.Header.Set("Authorization", "Bearer "+c.secret)
	case p.Type == mapping.Basic:
		req.Header.Set("Authorization", "Basic "+c.basic())
	case p.Header != "":
		req.Header.Set(p.Header, c.secret)
	case p.Cookie != "":
		req.Header.Set("Cookie", replacePair(req.Header.Get("Cookie"), "; ", p.Cookie, c.secret))
	case p.Query != "":
		req.URL.RawQuery = replacePair(req.URL.RawQuery, "&", url.QueryEscape(p.Query), url.QueryEscape(c.secret))
	}
}

// replacePair appends name=value to a list of pairs, in place of any pair of that
// name. The members of an exploded object could otherwise bring one in.
func replacePair(list, separator, name, value string) string {
	var kept []string
	for pair := range strings.SplitSeq(list, separator) {
		if key, _, _ := strings.Cut(pair, "="); pair != "" && !strings.EqualFold(key, name) {
			kept = append(kept, pair)
		}
	}
	return strings.Join(append(kept, name+"="+value), separator)
}
