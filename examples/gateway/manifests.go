package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A document is one tenant's manifest, with the files and folders that it came from.
type document struct {
	manifest.Manifest
	file string
}

func (d document) String() string { return fmt.Sprintf("%s, tenant %s", d.file, d.Tenant) }

// sentPosition matches the start of a gateway's message about a value of a manifest.
var sentPosition = regexp.MustCompile(`^(?:(\S+): )?line \d+: `)

// withOwnLines corrects a gateway's refusal. The positions that it gives are those in
// what was sent, which is all files in one, with their descriptions inline.
func (d document) withOwnLines(refusal error) error {
	own := func(path, message string) problem.Problem {
		at, message := d.Position(path), sentPosition.ReplaceAllLiteralString(message, "")
		if at.Line > 0 {
			message = at.String() + ": " + message
		}
		return problem.Problem{Path: at.Path, Message: message}
	}
	if problems, ok := errors.AsType[problem.List](refusal); ok {
		for i, p := range problems {
			if sentPosition.MatchString(p.Message) {
				problems[i] = own(p.Path, p.Message)
			}
		}
		return problems
	}
	if match := sentPosition.FindStringSubmatch(refusal.Error()); match != nil {
		return errors.New(own(match[1], refusal.Error()).String())
	}
	return refusal
}

// vars are the values of -var, by name.
type vars map[string]string

func varFlag(flags *flag.FlagSet) vars {
	values := vars{}
	flags.Func("var", "`NAME=VALUE` replaces ${NAME} in the manifests' values; may be repeated", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) {
			return errors.New("write NAME=VALUE, with a name of letters, digits and _")
		}
		if earlier, repeated := values[name]; repeated && earlier != value {
			return fmt.Errorf("%s is given already, with another value", name)
		}
		values[name] = value
		return nil
	})
	return values
}

// loadConfigs reads each -config by itself, since a later one may state an object anew.
func loadConfigs(configs []string, values vars, stderr io.Writer) (all []document, _ error) {
	for _, config := range configs {
		documents, err := loadDocuments([]string{config}, values, stderr)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

// loadDocuments reads files and folders into one manifest for each tenant. It reads from
// the root of the file system, so that a manifest may name ../apis/crm.yaml.
func loadDocuments(operands []string, values vars, stderr io.Writer) (documents []document, err error) {
	var root volume
	names, where := make([]string, len(operands)), strings.Join(operands, ", ")
	for i, operand := range operands {
		first := root
		if root, names[i], err = resolve(operand); err != nil {
			return nil, explain(operand, err)
		}
		if i > 0 && root != first {
			return nil, explain(where, errors.New("these are on different drives"))
		}
	}
	manifests, err := manifest.Loader{
		Vars: values,
		Label: func(name string) string {
			for i, operand := range operands {
				if below, ok := strings.CutPrefix(name+"/", names[i]+"/"); ok {
					return filepath.Join(operand, below)
				}
			}
			return name
		},
		Skipped: func(file string) { fmt.Fprintf(stderr, "gateway: skipping %s, which is not a manifest\n", file) },
	}.Load(root, names...)
	if err != nil {
		return nil, explain(where, err)
	}
	for _, m := range manifests {
		documents = append(documents, document{m, where})
	}
	return documents, nil
}

// resolve returns the name of a file or a folder from the root of its volume, with no links in its folders.
func resolve(operand string) (volume, string, error) {
	dir, name := filepath.Split(operand)
	if info, err := os.Stat(operand); err == nil && info.IsDir() {
		dir, name = operand, ""
	}
	if !filepath.IsAbs(dir) {
		working, err := os.Getwd()
		if err != nil {
			return "", "", err
		}
		dir = working + string(filepath.Separator) + dir // Join would take ".." before the links are followed.
	}
	dir, err := filepath.EvalSymlinks(dir)
	root := filepath.VolumeName(dir) + string(filepath.Separator)
	return volume(root), filepath.ToSlash(filepath.Join(".", strings.TrimPrefix(dir, root), name)), err
}

// A volume is like [os.DirFS] of a root, but its errors give a file's whole path.
type volume string

func (v volume) Open(name string) (fs.File, error) {
	return os.Open(filepath.Join(string(v), name))
}

// Stat opens nothing, since a pipe can be read only once.
func (v volume) Stat(name string) (fs.FileInfo, error) {
	return os.Stat(filepath.Join(string(v), name))
}

// configActor is who the history says has applied -config.
const configActor = "config"

// applyAtStart applies the manifests of -config in order, a tenant's in one
// transaction. What someone else has changed since is left alone.
func applyAtStart(ctx context.Context, gateway *mcpgov.Gateway, documents []document, logger *slog.Logger) error {
	actor := access.Actor{Name: configActor, Tenant: access.All, Roles: []access.Role{access.Admin}}
	var manifests []manifest.Manifest
	for _, d := range documents {
		manifests = append(manifests, d.Manifest)
	}
	results, err := manifest.Sync(ctx, gateway, actor, manifests...)
	if failed, ok := errors.AsType[*manifest.SyncError](err); ok {
		return explain(documents[failed.Index].String(), failed.Err)
	}
	for i, result := range results {
		d := documents[i]
		logger.InfoContext(ctx, "applied a manifest", "file", d.file, "tenant", d.Tenant, "changes", len(result.Changes))
		for _, warning := range result.Warnings {
			logger.WarnContext(ctx, warning.Message, "file", d.file, "tenant", d.Tenant)
		}
	}
	return err
}

// explain says where an error is from, and gives each problem a line of its own.
func explain(where string, err error) error {
	problems, ok := errors.AsType[problem.List](err)
	if !ok {
		return fmt.Errorf("%s: %w", where, err)
	}
	return invalid{where, problems}
}

// invalid is the error for what is wrong in one place.
type invalid struct {
	where    string
	problems problem.List
}

func (e invalid) Error() string {
	lines := []string{e.where + ":"}
	for _, p := range e.problems {
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n  ")
}
