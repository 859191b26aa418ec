package mapping

// An AuthType is a way of presenting a credential.
type AuthType string

// The types of auth profile.
const (
	Bearer        AuthType = "bearer"        // Authorization: Bearer <secret>
	Basic         AuthType = "basic"         // Authorization: Basic, with Username and the secret as password
	APIKey        AuthType = "apiKey"        // the secret in Header, Query or Cookie
	OAuth2        AuthType = "oauth2"        // a bearer token from the client credentials grant, with ClientID and the secret
	TokenExchange AuthType = "tokenExchange" // a bearer token in exchange for the caller's own (RFC 8693), with ClientID and the secret
	MutualTLS     AuthType = "mtls"          // only the certificate in TLS
	WSSecurity    AuthType = "wsSecurity"    // a SOAP UsernameToken, with Username and the secret as password
	SOAPHeaders   AuthType = "soapHeaders"   // secrets in the header blocks that the WSDL declares
	Env           AuthType = "env"           // secrets in the environment of a target's command

	// AuthorizationCode is a bearer token of the caller's own account, which they connect in
	// a browser. It takes ClientID, and the secret unless the client is a public one.
	AuthorizationCode AuthType = "authorizationCode"
)

// An AuthProfile is the credential that calls carry. It holds the names of
// secrets, never their values: the gateway's secret source supplies those.
type AuthProfile struct {
	Name string   `json:"name"`
	Type AuthType `json:"type"`
	// Secret names the token, password, key or client secret, as in "crm-token".
	Secret   string `json:"secret,omitempty"`
	Username string `json:"username,omitempty"`
	// Exactly one of Header, Query and Cookie names where an API key goes.
	Header string `json:"header,omitempty"`
	Query  string `json:"query,omitempty"`
	Cookie string `json:"cookie,omitempty"`

	// AuthURL is where [AuthorizationCode] sends a user to consent. Without it and TokenURL,
	// both are discovered: from Issuer, or else from the target, which must be an MCP server.
	AuthURL string `json:"authUrl,omitempty"`
	// Issuer, if set, identifies the only authorization server that [AuthorizationCode] deals with.
	Issuer string `json:"issuer,omitempty"`
	// TokenURL is where an OAuth token is asked for, and where [TokenExchange] sends
	// the caller's. A token is reused until it expires or the target refuses it. The client
	// authenticates with HTTP Basic or, if the issuer refuses that, in the form.
	TokenURL string   `json:"tokenUrl,omitempty"`
	ClientID string   `json:"clientId,omitempty"`
	Scopes   []string `json:"scopes,omitempty"`
	// Audience is sent with the request for a token, for issuers that need one.
	Audience string `json:"audience,omitempty"`
	// Resource is the URI that the token is asked for (RFC 8707). For an MCP server the
	// default is the target's URL, which only [AuthorizationCode] insists on if the issuer refuses it.
	Resource string `json:"resource,omitempty"`

	// Digest sends a UsernameToken's password as a digest, and not as text. Either way,
	// the Security header has mustUnderstand.
	Digest bool `json:"digest,omitempty"`
	// SOAPHeaders maps a header block, or a field of one as in "Login.password",
	// to the name of the secret that fills it. That block is then no argument, so the
	// profile must fill every field that the block requires.
	SOAPHeaders map[string]string `json:"soapHeaders,omitempty"`
	// Env maps an environment variable, as in "GITHUB_TOKEN", to the name of the secret
	// that fills it. The gateway's host says which variables a command takes.
	Env map[string]string `json:"env,omitempty"`

	// Headers maps the name of an HTTP header to the name of the secret that fills it, for
	// an API that needs more than one credential. It can go with any type. Such a header
	// is no argument, and is sent only to the target.
	Headers map[string]string `json:"headers,omitempty"`
	// TLS can go with any type.
	TLS TLS `json:"tls,omitzero"`

	// Targets names the only targets that the credential may be sent to.
	Targets []string `json:"targets"`
	// Publishers, if not empty, names the only toolsets that may use the profile.
	// In a name, * is any text. While it is empty, only an admin can begin to use it.
	Publishers []string `json:"publishers,omitempty"`

	// Warnings are set by reads, and ignored in what is saved. They are about secrets that are not set.
	Warnings []Warning `json:"warnings,omitempty"`
	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// TLS names the secrets, each in PEM form, for connecting to a target and to the profile's
// OAuth issuer. A call fails if they could have no effect: if neither URL is https, or the
// gateway's Transport is not an *http.Transport or has a TLS dialer of its own.
type TLS struct {
	// Certificate and Key are the client's, for mutual TLS. Any intermediates follow the
	// certificate, and the key is not encrypted.
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
	// CA, if set, holds the only authorities that the target's certificate may come from.
	CA string `json:"ca,omitempty"`
}
