// Package alias gives the arguments of an imported endpoint names that every
// client accepts, where the description's own are illegal or clash.
package alias

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape/names"
)

// A Claim is an argument that needs a name.
type Claim struct {
	// Wire is the description's name for the argument.
	Wire string
	// Place is where it goes, such as "query". It starts the alias of one whose name is taken.
	Place string
	// Qualified, if set, is Wire with whatever tells it from others of that name in the same place.
	Qualified string
	// Name receives the result.
	Name *string
}

// Assign gives each claim a legal name that is not taken, and takes it. Of two
// that have the same name on the wire, the earlier keeps it. It returns the
// wire names of those that got another, by that name, or nil if none did.
func Assign(claims []Claim, taken map[string]bool) (aliases map[string]string) {
	aliases = map[string]string{}
	taken[discovery.DigestArgument] = true
	pending := slices.Clone(claims)
	offer := func(firstWins bool, propose func(Claim) string) {
		wanted := make(map[string]int)
		for _, c := range pending {
			wanted[propose(c)]++
		}
		pending = slices.DeleteFunc(pending, func(c Claim) bool {
			name := propose(c)
			if taken[name] || wanted[name] > 1 && !firstWins || names.Identifier(name) != nil {
				return false
			}
			if *c.Name, taken[name] = name, true; name != c.Wire {
				aliases[name] = c.Wire
			}
			return true
		})
	}
	plain := func(c Claim) string { return Legalize(c.Wire, "") }
	offer(true, func(c Claim) string { return c.Wire })
	offer(false, plain)
	offer(false, func(c Claim) string {
		if plain(c) == "" {
			return ""
		}
		return c.Place + "_" + plain(c)
	})
	for salt := ""; len(pending) > 0; salt += "+" {
		offer(true, func(c Claim) string {
			return Suffixed(cmp.Or(plain(c), c.Place), Digest(c.Place+" "+cmp.Or(c.Qualified, c.Wire)+salt))
		})
	}
	if len(aliases) == 0 {
		return nil
	}
	return aliases
}

// Legalize joins the runs of legal characters in a name with underscores.
func Legalize(name, alsoLegal string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
		return !legal && !strings.ContainsRune(alsoLegal, r)
	}), "_")
}

// Suffixed joins a stem to a suffix, and cuts it so that the name is not too long.
func Suffixed(stem, suffix string) string {
	return stem[:min(len(stem), names.MaxLength-len(suffix)-1)] + "_" + suffix
}

// Digest returns six characters that stand for a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:3])
}
