package mapping

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// An AuthType is a way of presenting a credential.
type AuthType string

// The types of auth profile.
const (
	Bearer AuthType = "bearer" // Authorization: Bearer <secret>
	Basic  AuthType = "basic"  // Authorization: Basic, with Username and the secret as password
	APIKey AuthType = "apiKey" // the secret in Header, Query or Cookie
)

// An AuthProfile is the credential that calls carry. It holds the names of
// secrets, never their values: the gateway's secret source supplies those.
type AuthProfile struct {
	Name string   `json:"name"`
	Type AuthType `json:"type"`
	// Secret names the token, password or key, as in "crm-token".
	Secret   string `json:"secret,omitempty"`
	Username string `json:"username,omitempty"`
	// Exactly one of Header, Query and Cookie names where an API key goes.
	Header string `json:"header,omitempty"`
	Query  string `json:"query,omitempty"`
	Cookie string `json:"cookie,omitempty"`

	// Targets names the only targets that the credential may be sent to.
	Targets []string `json:"targets"`
	// Publishers, if not empty, names the only toolsets that may use the profile.
	// Like an actor's grants these are plain names, which need not exist yet.
	Publishers []string `json:"publishers,omitempty"`

	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// Validate returns a [problem.List] of everything wrong with the profile.
func (p AuthProfile) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(p.Name))
	problems.Add("secret", validSecretName(p.Secret))
	places := len(slices.DeleteFunc([]string{p.Header, p.Query, p.Cookie}, func(s string) bool { return s == "" }))
	switch {
	case p.Type != Bearer && p.Type != Basic && p.Type != APIKey:
		problems.Addf("type", "%q is not a type of auth profile; use %s, %s or %s", p.Type, Bearer, Basic, APIKey)
	case p.Type == APIKey && places != 1:
		problems.Addf("header", "an API key needs exactly one of header, query and cookie")
	case p.Type != APIKey && places != 0:
		problems.Addf("type", "header, query and cookie are only for the type %s", APIKey)
	}
	switch {
	case p.Type == Basic && (p.Username == "" || strings.Contains(p.Username, ":")):
		problems.Addf("username", "basic authentication needs a user name, without a colon")
	case p.Type != Basic && p.Username != "":
		problems.Addf("username", "is only for the type %s", Basic)
	}
	if p.Header != "" && !httpguts.ValidHeaderFieldName(p.Header) {
		problems.Addf("header", "%q is not a valid header name", p.Header)
	}
	if p.Cookie != "" && !httpguts.ValidHeaderFieldName(p.Cookie) {
		problems.Addf("cookie", "%q is not a valid cookie name", p.Cookie)
	}
	if len(p.Targets) == 0 {
		problems.Addf("targets", "name at least one target that this credential may be sent to")
	}
	problems.Add("publishers", validPublishers(p.Publishers))
	return problems.Err()
}

var randomRun = regexp.MustCompile(`[0-9a-f]{24}|[0-9a-f]{8}(-[0-9a-f]{4}){3}`)

// validSecretName never repeats the name: what people put there by mistake is the secret itself.
func validSecretName(name string) error {
	if names.Slug(name) != nil || randomRun.MatchString(name) {
		return errors.New("must be the name of a secret and not its value: lower-case words joined by hyphens, as in crm-token")
	}
	return nil
}

// Permits returns an error unless the named toolset may send the credential to the target.
func (p AuthProfile) Permits(toolset, target string) error {
	switch {
	case !admits(p.Publishers, toolset):
		return fmt.Errorf("auth profile %q is limited to other toolsets; an admin can add %q to its publishers", p.Name, toolset)
	case !slices.Contains(p.Targets, target):
		return fmt.Errorf("auth profile %q may not be sent to this target; an admin can add it to the profile's targets", p.Name)
	}
	return nil
}

// Sets reports whether the profile fills the parameter, which then is no argument.
func (p AuthProfile) Sets(param Parameter) bool {
	switch param.In {
	case InHeader:
		return strings.EqualFold(param.Name, p.Header)
	case InQuery:
		return param.Name == p.Query
	case InCookie:
		return param.Name == p.Cookie
	}
	return false
}
