package access

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Caller is a client application that lists and calls tools. It comes from an
// API key, or from a host that does its own authentication.
type Caller struct {
	Tenant string
	// Client names one of the tenant's client applications. Until an admin has
	// saved one of that name, the caller is not authenticated.
	Client string
	// KeyID is set when the caller came from an API key. The key's state and
	// claims are then read afresh for each request, so keeping a Caller does
	// not outlast a revocation.
	KeyID string
	// Subject is the user or service behind the call, for the audit record.
	Subject string
	Claims  Claims
	// Token is the access token that the caller presented, if any.
	Token Token `json:"-"`
}

// Clone returns a copy that can be changed without changing c.
func (c Caller) Clone() Caller {
	c.Claims = c.Claims.Clone()
	return c
}

// Claims are what policies know of a caller.
type Claims struct {
	Roles  []string          `json:"roles,omitempty"`
	Scopes []string          `json:"scopes,omitempty"`
	Groups []string          `json:"groups,omitempty"`
	Custom map[string]Values `json:"claims,omitempty"`
	// Omitted names the claims whose values are unknown, because the issuer left
	// them out of the caller's token: "roles", "scopes", "groups", or "claims." and
	// the name of a custom one. Those hold no values here, and a policy that reads
	// one denies. It is not stored with an API key.
	Omitted []string `json:"-"`
}

// customPrefix is before a custom claim's name in a path, and in [Claims.Omitted].
const customPrefix = "claims."

// checkKnown returns an error if a claim is both omitted and read.
func (c Claims) checkKnown(reads func(claim string) bool) error {
	if i := slices.IndexFunc(c.Omitted, reads); i >= 0 {
		return fmt.Errorf("it reads %s, which the issuer left out of the caller's token", c.Omitted[i])
	}
	return nil
}

// Clone returns a copy that shares no memory with c.
func (c Claims) Clone() Claims {
	c.Roles, c.Scopes, c.Groups = slices.Clone(c.Roles), slices.Clone(c.Scopes), slices.Clone(c.Groups)
	c.Custom, c.Omitted = maps.Clone(c.Custom), slices.Clone(c.Omitted)
	for name, values := range c.Custom {
		c.Custom[name] = slices.Clone(values)
	}
	return c
}

// Validate returns a [problem.List] if a claim is blank, or Omitted names none.
func (c Claims) Validate() error {
	var problems problem.List
	noBlanks := func(path string, values []string) {
		for i, value := range values {
			if strings.TrimSpace(value) == "" {
				problems.Addf(fmt.Sprintf("%s[%d]", path, i), "is empty; give a value or remove it")
			}
		}
	}
	noBlanks("roles", c.Roles)
	noBlanks("scopes", c.Scopes)
	noBlanks("groups", c.Groups)
	for _, name := range slices.Sorted(maps.Keys(c.Custom)) {
		switch values := c.Custom[name]; {
		case name == "":
			problems.Addf("claims", "a claim needs a name")
		case len(values) == 0:
			problems.Addf(customPrefix+name, "has no value; give one or remove the claim")
		default:
			noBlanks(customPrefix+name, values)
		}
	}
	for i, claim := range c.Omitted {
		if claim != "roles" && claim != "scopes" && claim != "groups" && !strings.HasPrefix(claim, customPrefix) {
			problems.Addf(fmt.Sprintf("omitted[%d]", i), "must be roles, scopes, groups, or %sNAME for a custom claim", customPrefix)
		}
	}
	return problems.Err()
}

// Values are the values of one custom claim. They are compared as text.
type Values []string

// UnmarshalJSON reads a string, number or boolean, or a list of them.
func (v *Values) UnmarshalJSON(data []byte) error {
	var value any
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil {
		return err
	}
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	*v = make(Values, len(list))
	for i, item := range list {
		switch item.(type) {
		case string, json.Number, bool:
			(*v)[i] = fmt.Sprint(item)
		default:
			return errors.New("a claim is a string, number or boolean, or a list of them")
		}
	}
	return nil
}

type callerKey struct{}

// NewContext returns a context that carries the caller.
func NewContext(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// FromContext returns the caller that ctx carries, or the zero Caller. An
// exposed function learns from it who is calling.
func FromContext(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}
