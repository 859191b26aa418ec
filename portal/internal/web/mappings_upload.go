package web

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"slices"
)

// pack returns files as the value of a control. They are compressed, since a description
// shrinks to a tenth, and the page and the next request must both carry them.
func pack(files map[string][]byte) (string, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write(files[name])
		}
		if err != nil {
			return "", err
		}
	}
	err := archive.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes()), err
}

// unpack undoes [pack], for no more than a form could have uploaded.
func unpack(value string) (map[string][]byte, error) {
	packed, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No name is used as a path.
		return nil, err
	}
	files, room := map[string][]byte{}, uint64(maxForm)
	for _, file := range archive.File {
		if file.UncompressedSize64 > room { // Reading fails for a file that is larger than it says.
			return nil, errors.New("they are too large")
		}
		room -= file.UncompressedSize64
		if files[file.Name], err = readAll(file.Open()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func readAll[F io.ReadCloser](file F, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
