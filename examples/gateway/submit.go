package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A submission is one run of the command plan or apply.
type submission struct {
	command string
	query   url.Values
	asJSON  bool
	failOn  failOn
	// results are those of the tenants that are done.
	results []tenantResult
}

type tenantResult struct {
	Tenant string `json:"tenant"`
	manifest.Result
}

// submit returns the command plan or apply. Each tenant is a request of its own,
// and the first that fails ends the command.
func submit(command string) subcommand {
	return func(ctx context.Context, args []string, env environment) error {
		s := &submission{command: command, query: url.Values{}}
		err := s.run(ctx, args, env)
		// A wrong flag may have ended the reading before -json.
		if (s.asJSON || slices.Contains(args, "-json") || slices.Contains(args, "--json")) && !errors.Is(err, flag.ErrHelp) {
			err = cmp.Or(s.writeJSON(env.stdout, err), err)
		}
		return cmp.Or(err, s.failOn.check(s.results))
	}
}

func (s *submission) run(ctx context.Context, args []string, env environment) error {
	flags, connect := flag.NewFlagSet(s.command, flag.ContinueOnError), newRemote
	address, values := urlFlag(flags), varFlag(flags)
	prune := flags.Bool("prune", false, "also delete the objects that you manage and that the manifests leave out")
	flags.BoolVar(&s.asJSON, "json", false, "print one JSON value, and nothing else, on standard output")
	if s.command == "plan" {
		connect = newPlanRemote
		flags.Func("fail-on", "exit with 3 if the plan has, or may have, this `kind` of change: changes or breaking", s.failOn.set)
		flags.Func("replay", "also try the plan on the recorded calls of this last `period`, such as 24h or 7d", s.setReplay)
	}
	operands, err := parse(flags, args, env)
	if err != nil {
		return err
	}
	if len(operands) == 0 || slices.Contains(operands, "") {
		return usageError(s.command + " takes manifests, or folders of them")
	}
	remote, err := connect(*address, env.getenv)
	if err != nil {
		return err
	}
	documents, err := loadDocuments(operands, values, env.stderr)
	if err != nil {
		return err
	}
	if *prune {
		s.query.Set("prune", "true")
	}
	heading := map[string]string{"plan": "Plan for", "apply": "Applied to"}[s.command]
	for _, d := range documents {
		var before struct{ Revision int64 }
		if s.command == "apply" && !s.asJSON {
			_ = remote.exchange(ctx, http.MethodGet, d.Tenant, "revision", nil, nil, &before) // The apply says what is wrong.
		}
		result, err := s.send(ctx, remote, d)
		if err != nil {
			return explain(d.String(), err)
		}
		if s.results = append(s.results, tenantResult{d.Tenant, result}); !s.asJSON {
			fmt.Fprintf(env.stdout, "%s tenant %s:\n%s", heading, d.Tenant, &result)
			if before.Revision > 0 && len(result.Changes) > 0 {
				fmt.Fprintf(env.stdout, "To undo this, roll back to revision %d.\n", before.Revision)
			}
			fmt.Fprintln(env.stdout)
		}
	}
	return nil
}

func (s *submission) setReplay(text string) error {
	var period mapping.Duration
	if err := period.UnmarshalText([]byte(text)); err != nil || period <= 0 {
		return errors.New("it must be a period such as 24h or 7d")
	}
	s.query.Set("replay", text)
	return nil
}

func (s *submission) send(ctx context.Context, remote *remote, d document) (result manifest.Result, _ error) {
	body, err := manifest.Marshal(d.Manifest)
	if err != nil {
		return result, err
	}
	answer, err := remote.do(ctx, http.MethodPost, d.Tenant, s.command, s.query, body)
	if err != nil {
		return result, d.withOwnLines(err)
	}
	if json.Unmarshal(answer, &result) != nil || result.Changes == nil {
		return result, errNotAGateway
	}
	return result, nil
}

// writeJSON prints what is done, and the failure that stopped the rest, if any.
func (s *submission) writeJSON(w io.Writer, failure error) error {
	out := struct {
		// Result sums up the tenants. It is nil if none is done, so that no failure reads as "no changes".
		*manifest.Result
		Tenants []tenantResult `json:"tenants,omitempty"`
		Error   string         `json:"error,omitempty"`
		Errors  problem.List   `json:"errors,omitempty"`
	}{Tenants: s.results}
	for _, r := range s.results {
		if out.Result == nil {
			out.Result = &r.Result
			continue
		}
		out.Changes, out.Warnings = append(out.Changes, r.Changes...), append(out.Warnings, r.Warnings...)
		out.Costs, out.Replay = append(out.Costs, r.Costs...), nil
	}
	if failure != nil {
		detailed, _ := errors.AsType[invalid](failure)
		out.Error, out.Errors = failure.Error(), detailed.problems
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}

// failOn is the value of -fail-on.
type failOn string

const (
	onChanges  failOn = "changes"
	onBreaking failOn = "breaking"
)

// A failedCheck is a plan that -fail-on does not pass.
type failedCheck string

func (e failedCheck) Error() string { return string(e) }

func (f *failOn) set(text string) error {
	if *f = failOn(text); *f != onChanges && *f != onBreaking {
		return fmt.Errorf("it must be %s or %s", onChanges, onBreaking)
	}
	return nil
}

// check returns a [failedCheck] if the plans have such changes, or cannot rule them out.
func (f failOn) check(results []tenantResult) error {
	found, incomplete := 0, false
	for _, r := range results {
		for _, c := range r.Changes {
			if c.Breaking || f == onChanges {
				found++
			}
		}
		incomplete = incomplete || slices.ContainsFunc(r.Warnings, func(w manifest.Warning) bool { return w.Kind == manifest.Incomplete })
	}
	switch {
	case f != "" && found > 0:
		return failedCheck(fmt.Sprintf("-fail-on %s: the plan has %d", f, found))
	case f != "" && incomplete:
		return failedCheck(fmt.Sprintf("-fail-on %s: the plan is incomplete, and cannot rule them out; see its warnings", f))
	}
	return nil
}
