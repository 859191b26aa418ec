package soap

import (
	"cmp"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"strings"
	"time"
)

const (
	wss          = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-"
	securityNS   = wss + "wssecurity-secext-1.0.xsd"
	utilityNS    = wss + "wssecurity-utility-1.0.xsd"
	tokenProfile = wss + "username-token-profile-1.0"

	securityBlock Name = "{" + securityNS + "}Security"

	timeLayout = "2006-01-02T15:04:05.000Z"
	// timestampLife is how long a service may take a request for new.
	timestampLife = 5 * time.Minute
)

// usernameToken returns a token of WS-Security, for [Codec.NewRequest].
func usernameToken(username, password string, digest bool) []byte {
	form, freshness := "PasswordText", ""
	if digest {
		nonce, created := rand.Text(), time.Now().UTC().Format(timeLayout)
		sum := sha1.Sum([]byte(nonce + created + password)) // The profile allows no other hash.
		form, password = "PasswordDigest", base64.StdEncoding.EncodeToString(sum[:])
		freshness = fmt.Sprintf(`<wsse:Nonce EncodingType="%ssoap-message-security-1.0#Base64Binary">%s</wsse:Nonce>`+
			`<wsu:Created xmlns:wsu="%s">%s</wsu:Created>`, wss, base64.StdEncoding.EncodeToString([]byte(nonce)), utilityNS, created)
	}
	return fmt.Appendf(nil, `<wsse:UsernameToken><wsse:Username>%s</wsse:Username><wsse:Password Type="%s#%s">%s</wsse:Password>%s</wsse:UsernameToken>`,
		escape(username), tokenProfile, form, escape(password), freshness)
}

// appendSecurity adds the one Security block that a request may have, with a Timestamp
// if the service asks for one, then the token, and then what the arguments have given.
func (e *envelope) appendSecurity(out, token []byte) []byte {
	stamp := e.layout.Timestamp && !strings.Contains(e.security, ":Timestamp>")
	if !stamp && token == nil {
		return append(out, e.security...)
	}
	// Attributes are escaped, so the first ">" ends the start tag.
	start, rest, _ := strings.Cut(cmp.Or(e.security, "<wsse:Security></wsse:Security>"), ">")
	out = fmt.Appendf(out, `%s xmlns:wsse="%s"`, start, securityNS)
	if token != nil && !strings.Contains(start, ":mustUnderstand=") {
		out = append(out, ` soap:mustUnderstand="1"`...)
	}
	out = append(out, '>')
	if stamp {
		now := time.Now().UTC()
		out = fmt.Appendf(out, `<wsu:Timestamp xmlns:wsu="%s" wsu:Id="timestamp"><wsu:Created>%s</wsu:Created><wsu:Expires>%s</wsu:Expires></wsu:Timestamp>`,
			utilityNS, now.Format(timeLayout), now.Add(timestampLife).Format(timeLayout))
	}
	return append(append(out, token...), rest...)
}
