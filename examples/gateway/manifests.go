package main

import (
	"context"
	"errors"
	"fmt"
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

// A document is one tenant's manifest, with the file that it came from.
type document struct {
	manifest.Manifest
	file string
}

func (d document) String() string { return fmt.Sprintf("%s, tenant %s", d.file, d.Tenant) }

// withOwnLines corrects a gateway's refusal. The lines that it gives are those of
// what was sent, which has its files inline.
func (d document) withOwnLines(refusal error) error {
	located := regexp.MustCompile(`(?m)^(\S+): line \d+: `)
	own := func(path string) string { return fmt.Sprintf("line %d: ", d.Line(path)) }
	if problems, ok := errors.AsType[problem.List](refusal); ok {
		sent := regexp.MustCompile(`^line \d+: `)
		for i, p := range problems {
			problems[i].Message = sent.ReplaceAllLiteralString(p.Message, own(p.Path))
		}
		return problems
	}
	return errors.New(located.ReplaceAllStringFunc(refusal.Error(), func(match string) string {
		path, _, _ := strings.Cut(match, ": ")
		return path + ": " + own(path)
	}))
}

// loadDocuments reads manifests, and the files that they name.
func loadDocuments(files ...string) ([]document, error) {
	var documents []document
	for _, file := range files {
		manifests, err := load(file)
		if err != nil {
			return nil, explain(file, err)
		}
		for _, m := range manifests {
			documents = append(documents, document{m, file})
		}
	}
	return documents, nil
}

// load reads from the root of the file system, so that a manifest may name ../apis/crm.yaml.
func load(file string) ([]manifest.Manifest, error) {
	dir, name := filepath.Split(file)
	if !filepath.IsAbs(dir) {
		working, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		dir = working + string(filepath.Separator) + dir // Join would take ".." before the links are followed.
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root := filepath.VolumeName(dir) + string(filepath.Separator)
	return manifest.Load(volume(root), filepath.ToSlash(filepath.Join(strings.TrimPrefix(dir, root), name)))
}

// A volume is like [os.DirFS] of a root, but its errors give a file's whole path.
type volume string

func (v volume) Open(name string) (fs.File, error) {
	return os.Open(filepath.Join(string(v), name))
}

// applyAtStart applies the manifests of -config in order, a tenant's in one
// transaction. What someone else has changed since is left alone.
func applyAtStart(ctx context.Context, gateway *mcpgov.Gateway, documents []document, logger *slog.Logger) error {
	actor := access.Actor{Name: "config", Tenant: access.All, Roles: []access.Role{access.Admin}}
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
	lines := []string{where + ":"}
	for _, p := range problems {
		lines = append(lines, p.String())
	}
	return errors.New(strings.Join(lines, "\n  "))
}
