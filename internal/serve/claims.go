package serve

import (
	"bytes"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// maxClaims bounds, in bytes, the claims of a record. That is room for 200 groups that are named by UUID.
	maxClaims = 8 << 10
	// claimOverhead is what each name and value counts beyond its length.
	claimOverhead = 3
	// unnamedClaims stands in [payloadlog.Claims.Withheld] for those that cannot be named.
	unnamedClaims = "*"
)

// noClaims is shared by the records of callers that have none.
var noClaims = new(payloadlog.Claims)

// recordedClaims returns as many of the caller's claims as are not secret and fit into room bytes.
// A claim is kept whole or not at all, so that nobody takes a part of it for what policies saw.
func (c *call) recordedClaims(room int) *payloadlog.Claims {
	given := &c.view.Caller.Claims
	if len(given.Roles)+len(given.Scopes)+len(given.Groups)+len(given.Custom)+len(given.Omitted) == 0 {
		return noClaims
	}
	k := claimKeeper{redactor: c.redactor(), room: room}
	var custom, secret []string
	if len(given.Custom) > 0 {
		custom, secret = slices.Sorted(maps.Keys(given.Custom)), c.view.SecretClaims()
	}
	for _, name := range custom {
		if k.redactor.Secret(name) {
			secret = append(secret, name)
		}
	}
	for _, name := range secret { // Another claim may repeat it.
		k.redactor = k.redactor.With(payloadlog.Rules{Values: given.Custom[name]})
	}

	r := &payloadlog.Claims{
		Omitted: k.keep(unnamedClaims, given.Omitted),
		Roles:   k.keep("roles", given.Roles),
		Scopes:  k.keep("scopes", given.Scopes),
	}
	for _, name := range custom {
		switch values := given.Custom[name]; {
		case !k.take(name):
			k.withhold(unnamedClaims)
		case slices.Contains(secret, name) || !k.take(values...):
			k.withhold("claims." + name)
		case r.Custom == nil:
			r.Custom = map[string][]string{name: slices.Clone(values)}
		default:
			r.Custom[name] = slices.Clone(values)
		}
	}
	r.Groups = k.keep("groups", given.Groups) // They come last, as the likeliest to take all the room.
	r.Withheld = k.withheld
	return r
}

// A claimKeeper decides which claims go into one record.
type claimKeeper struct {
	redactor payloadlog.Redactor
	room     int
	withheld []string
}

// keep returns a copy of a claim's values, or withholds the claim.
func (k *claimKeeper) keep(claim string, values []string) []string {
	if !k.take(values...) {
		k.withhold(claim)
		return nil
	}
	return slices.Clone(values)
}

// take makes room for all of the texts, unless there is too little or one holds a secret.
func (k *claimKeeper) take(texts ...string) bool {
	room := k.room
	for _, text := range texts {
		if room -= len(text) + claimOverhead; room < 0 {
			return false
		}
		if data := []byte(text); !bytes.Equal(k.redactor.Redact(data), data) {
			return false
		}
	}
	k.room = room
	return true
}

func (k *claimKeeper) withhold(claim string) {
	if !slices.Contains(k.withheld, claim) {
		k.withheld = append(k.withheld, claim)
	}
}
