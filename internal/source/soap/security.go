package soap

import (
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"time"
)

const (
	wss          = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-"
	tokenProfile = wss + "username-token-profile-1.0"
)

// securityHeader returns a WS-Security header block with a UsernameToken, for
// [Codec.NewRequest].
func securityHeader(username, password string, digest bool) []byte {
	form, freshness := "PasswordText", ""
	if digest {
		nonce, created := rand.Text(), time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
		sum := sha1.Sum([]byte(nonce + created + password)) // The profile allows no other hash.
		form, password = "PasswordDigest", base64.StdEncoding.EncodeToString(sum[:])
		freshness = fmt.Sprintf(`<wsse:Nonce EncodingType="%ssoap-message-security-1.0#Base64Binary">%s</wsse:Nonce>`+
			`<wsu:Created xmlns:wsu="%[1]swssecurity-utility-1.0.xsd">%[3]s</wsu:Created>`,
			wss, base64.StdEncoding.EncodeToString([]byte(nonce)), created)
	}
	return fmt.Appendf(nil, `<wsse:Security xmlns:wsse="%swssecurity-secext-1.0.xsd" soap:mustUnderstand="1"><wsse:UsernameToken>`+
		`<wsse:Username>%s</wsse:Username><wsse:Password Type="%s#%s">%s</wsse:Password>%s</wsse:UsernameToken></wsse:Security>`,
		wss, escape(username), tokenProfile, form, escape(password), freshness)
}
