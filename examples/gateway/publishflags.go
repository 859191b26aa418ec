package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// askServer, in place of the file of -publish, has the target asked for its tools.
const askServer = "mcp"

// publishOptions are -publish and the flags that go with it.
type publishOptions struct {
	file, target, tenant, name, secret string
	readOnly                           bool
	// auth has no type unless -auth is given.
	auth mapping.AuthProfile
}

func (o *publishOptions) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.file, "publish", "", "an OpenAPI or WSDL `file` to publish at start, or \"mcp\" to ask the MCP server at -target; prints a client's configuration")
	flags.StringVar(&o.target, "target", "", "with -publish: the API's base `URL`, or the name of a -stdio command (default the only one)")
	flags.StringVar(&o.tenant, "tenant", "default", "with -publish: the `tenant` to publish in")
	flags.StringVar(&o.name, "name", "", "with -publish: the `name` that begins each tool's (default from the description's title)")
	flags.BoolVar(&o.readOnly, "read-only", false, "with -publish: leave out the endpoints that may change data")
	flags.StringVar(&o.secret, "secret", "", "with -publish: the `name` of the secret that calls carry, and never its value")
	flags.Func("auth", "with -secret: `how` it is sent: "+authForms+" (default as the description says, or bearer)", func(text string) (err error) {
		o.auth, err = asAuth(text)
		return err
	})
}

const authForms = "bearer, header:NAME, query:NAME, cookie:NAME, basic:USER, ws-security:USER or oauth2:CLIENT-ID"

func asAuth(text string) (mapping.AuthProfile, error) {
	how, detail, _ := strings.Cut(text, ":")
	p, ok := map[string]mapping.AuthProfile{
		"bearer":      {Type: mapping.Bearer},
		"header":      {Type: mapping.APIKey, Header: detail},
		"query":       {Type: mapping.APIKey, Query: detail},
		"cookie":      {Type: mapping.APIKey, Cookie: detail},
		"basic":       {Type: mapping.Basic, Username: detail},
		"ws-security": {Type: mapping.WSSecurity, Username: detail},
		"oauth2":      {Type: mapping.OAuth2, ClientID: detail},
	}[how]
	if !ok || (detail == "") != (how == "bearer") || p.Type != mapping.OAuth2 && strings.Contains(detail, ":") {
		return mapping.AuthProfile{}, errors.New("write " + authForms)
	}
	return p, nil
}

func (o publishOptions) check(flags *flag.FlagSet) error {
	for _, name := range []string{"target", "tenant", "name", "read-only", "secret", "auth"} {
		if given(flags, name) && !given(flags, "publish") {
			return usageError(fmt.Sprintf("-%s goes with -publish", name))
		}
	}
	isSlug := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`).MatchString
	switch {
	case given(flags, "publish") && o.file == "":
		return usageError("-publish needs the file of an API's description")
	case given(flags, "secret") && !isSlug(o.secret): // It is not repeated, since it may be the value.
		return usageError("-secret takes the name of a secret, as in crm-token, and never its value")
	case given(flags, "auth") && o.secret == "":
		return usageError("-auth needs -secret, with the name of the secret to send")
	case !isSlug(o.tenant):
		return usageError("-tenant takes lower-case letters and digits, with single hyphens between them")
	}
	return nil
}

// profile returns the credential of the flags, given what the description says of it.
func (o publishOptions) profile(described mapping.AuthProfile) (mapping.AuthProfile, error) {
	p := o.auth
	if p.Type == "" {
		if needs := map[mapping.AuthType]string{mapping.Basic: "basic:USER", mapping.WSSecurity: "ws-security:USER", mapping.OAuth2: "oauth2:CLIENT-ID"}[described.Type]; needs != "" {
			return p, usageError("the description asks for more than a secret: add -auth " + needs)
		}
		p = described
	}
	if p.Type == mapping.OAuth2 {
		if p.TokenURL = described.TokenURL; !isWebURL(p.TokenURL) {
			return p, usageError("-auth oauth2 needs a description with the whole token URL of a client credentials flow; state this API in a manifest, for -config")
		}
	}
	p.Type, p.Secret = cmp.Or(p.Type, mapping.Bearer), o.secret
	return p, nil
}
