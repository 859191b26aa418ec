package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// checkTimeout is how long a page or a plan waits to learn which secrets are set.
	checkTimeout = 5 * time.Second
	// checksAtOnce is how many secrets it asks for at a time.
	checksAtOnce = 8
)

// ErrPerCaller is for a secret whose value depends on the caller, so that its absence is no fault.
var ErrPerCaller = errors.New("the host has a message for the caller")

var errNoAnswer = errors.New("there was no answer")

// NamedBy returns the names of the secrets that a profile needs, in order.
func NamedBy(p mapping.AuthProfile) []string {
	names := []string{p.Secret, p.TLS.Certificate, p.TLS.Key, p.TLS.CA}
	for _, named := range []map[string]string{p.Headers, p.SOAPHeaders, p.Env} {
		names = slices.AppendSeq(names, maps.Values(named))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Faults returns, by the name of each profile, a sentence for each of its secrets that a
// call would not get. It asks for each secret once, and must not run in a transaction.
func (s Source) Faults(ctx context.Context, tenant string, profiles []mapping.AuthProfile) map[string][]string {
	if s.Host == nil { // Nothing is known of where this tenant's secrets are.
		return nil
	}
	var names []string
	for _, p := range profiles {
		names = append(names, NamedBy(p)...)
	}
	errs := askEach(ctx, names, func(ctx context.Context, name string) error {
		_, err := s.Value(ctx, tenant, name)
		return err
	})
	faults := map[string][]string{}
	for _, p := range profiles {
		if p.Type == mapping.AuthorizationCode && s.NoAccounts != nil {
			faults[p.Name] = []string{fmt.Sprintf("No user can connect an account, so calls that need one fail: %v.", s.NoAccounts)}
		}
		for _, name := range NamedBy(p) {
			if err := errs[name]; err != nil && !errors.Is(err, ErrPerCaller) {
				faults[p.Name] = append(faults[p.Name], fault(name, err))
			}
		}
	}
	return faults
}

// fault repeats no error but its own, since a host's may hold an address.
func fault(name string, err error) string {
	if unset, ok := errors.AsType[*unsetError](err); ok {
		return fmt.Sprintf("The secret %q is not set (%v), so calls that need it fail.", name, unset)
	}
	if sealed.IsUnreadable(err) {
		return fmt.Sprintf("The secret %q cannot be decrypted, so calls that need it fail. Give the gateway the key that it was stored with, or set it again.", name)
	}
	return fmt.Sprintf("The secret %q could not be looked up, so it may not be set.", name)
}

// AtHost returns which of the secrets the host has a value for.
func (s Source) AtHost(ctx context.Context, tenant string, names []string) map[string]bool {
	has := map[string]bool{}
	for name, err := range askEach(ctx, names, func(ctx context.Context, name string) error {
		_, err := s.hostValue(ctx, tenant, name)
		return err
	}) {
		has[name] = err == nil
	}
	return has
}

// askEach asks once about each name. It returns within [checkTimeout], even if the host
// pays no heed to its context.
func askEach(ctx context.Context, names []string, ask func(ctx context.Context, name string) error) map[string]error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	type answer struct {
		name string
		err  error
	}
	errs := map[string]error{}
	for _, name := range names {
		errs[name] = errNoAnswer
	}
	unasked, answers := slices.Sorted(maps.Keys(errs)), make(chan answer, checksAtOnce)
	for waiting := 0; waiting+len(unasked) > 0; waiting-- {
		for ; waiting < checksAtOnce && len(unasked) > 0; waiting, unasked = waiting+1, unasked[1:] {
			a := answer{unasked[0], errNoAnswer}
			go func() {
				defer func() {
					_ = recover() // A host's function may count on a caller, and here there is none.
					answers <- a
				}()
				a.err = ask(ctx, a.name)
			}()
		}
		select {
		case a := <-answers:
			errs[a.name] = a.err
		case <-ctx.Done():
			return errs
		}
	}
	return errs
}
