package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/examples/gateway/demo"
)

// newSecretSource returns a source that reads the file dir/tenant/name each time that it is
// asked, and failing that the environment. With no dir, it reads only the environment.
func newSecretSource(dir string) (demo.SecretSource, error) {
	if dir == "" {
		return mcpgov.EnvSecrets, nil
	}
	files := os.DirFS(dir)
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("-secrets-dir: %w", err)
	}
	return func(ctx context.Context, tenant, name string) (string, error) {
		file := tenant + "/" + name // Not cleaned, so that a ".." in it is refused.
		content, err := fs.ReadFile(files, file)
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("-secrets-dir: %w", err)
		case strings.TrimSpace(string(content)) != "":
			return string(content), nil
		}
		value, err := mcpgov.EnvSecrets(ctx, tenant, name)
		if errors.Is(err, mcpgov.ErrSecretNotSet) {
			err = fmt.Errorf("the file %s of -secrets-dir is missing or empty, %w", file, err)
		}
		return value, err
	}, nil
}
