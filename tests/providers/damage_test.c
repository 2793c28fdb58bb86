/* Reads damaged copies of this program. */
#include "tests/providers/support.h"
#include "tests/support/copy.h"

#include <fcntl.h>
#include <sys/sdt.h>
#include <sys/stat.h>

struct copy {
    struct file_copy file;
    Elf64_Shdr notes;
    Elf64_Ehdr header;
};

static struct copy copy_self(void)
{
    struct object_cache *cache = object_cache_new();
    const struct object *self = own_module(cache).object;
    struct copy copy = {copy_of(self), .header = *elf64_getehdr(object_elf(self))};
    CHECK(object_section(self, ".note.stapsdt", &copy.notes));
    object_cache_free(cache);
    return copy;
}

/* The offset of the first site; 0 if there is none, and -1 with an error. */
static int64_t read_copy(const struct copy *copy, int64_t cut_after_opening, struct error *error)
{
    struct object_cache *cache = object_cache_new();
    struct catalog *catalog = catalog_new(&(struct program){0});
    struct module module = {1, object_open(cache, copy->file.path, "/bin/copy", error), true};
    if (cut_after_opening >= 0)
        CHECK(ftruncate(copy->file.fd, cut_after_opening) == 0);
    struct probe_description description = {.parts = {"damage", "", "", "here"}};
    probe_list found = {0};
    int64_t offset = -1;
    if (module.object && catalog_match_module(catalog, &description, &module, &found, error))
        offset = found.count ? (int64_t)found.items[0]->sites[0].file_offset : 0;
    VECTOR_EACH (probe, &found) {
        CHECK(catalog_signature(catalog, *probe));
        CHECK((*probe)->sites[0].file_offset < copy->file.size);
    }
    CHECK_THAT(offset >= 0 || strstr(error->message, "copy"), "%s", error->message);
    VECTOR_FREE(&found);
    catalog_free(catalog);
    object_cache_free(cache);
    return offset;
}

static void check_notes(void)
{
    /* After the note's header and its owner's name. */
    enum {
        ADDRESSES = 20
    };
    struct error error;
    struct copy copy = copy_self();
    int64_t site = read_copy(&copy, -1, &error);
    CHECK(site > 0);

    /* Prelinking moves the sections, and leaves the notes as they were. */
    uint64_t addresses[2];
    off_t at = (off_t)copy.notes.sh_offset + ADDRESSES;
    CHECK_INT(pread(copy.file.fd, addresses, sizeof addresses, at), sizeof addresses);
    copy_put(&copy.file, at, (uint64_t[]){addresses[0] + 0x70000, addresses[1] + 0x70000},
             sizeof addresses);
    CHECK_INT(read_copy(&copy, -1, &error), site);

    copy_put(&copy.file, site, "\x48", 1);
    CHECK_INT(read_copy(&copy, -1, &error), -1);
    CHECK_CONTAINS(error.message, "no nop instruction");

    copy_put(&copy.file, copy.notes.sh_offset + 4, &(uint32_t){0xffffff}, 4);
    CHECK_INT(read_copy(&copy, -1, &error), -1);
    CHECK_CONTAINS(error.message, "the note at byte 0 of .note.stapsdt");
    close(copy.file.fd);
}

static void check_truncation(struct random *random)
{
    for (int round = 0; round < 40; round++) {
        struct error error;
        struct copy copy = copy_self();
        int64_t size = 4 + (int64_t)random_below(random, round < 10 ? 700 : copy.file.size - 4);
        if (round % 2)
            CHECK(ftruncate(copy.file.fd, size) == 0);
        CHECK_INT(read_copy(&copy, round % 2 ? -1 : size, &error), -1);
        CHECK_CONTAINS(error.message, "/bin/copy is truncated or malformed");
        close(copy.file.fd);
    }
}

static void check_mutations(struct random *random)
{
    struct copy copy = copy_self();
    const uint64_t regions[][2] = {
        {0, sizeof copy.header + copy.header.e_phnum * sizeof(Elf64_Phdr)},
        {copy.header.e_shoff, copy.header.e_shnum * sizeof(Elf64_Shdr)},
        {copy.notes.sh_offset, copy.notes.sh_size},
    };
    int refused = 0;
    for (int round = 0; round < 1500; round++) {
        const uint64_t *region = regions[round % COUNT_OF(regions)];
        uint64_t offset = region[0] + random_below(random, region[1] - 1);
        uint16_t before, after = (uint16_t)random_next(random);
        CHECK_INT(pread(copy.file.fd, &before, 2, (off_t)offset), 2);
        copy_put(&copy.file, offset, &after, 2);
        struct error error;
        refused += read_copy(&copy, -1, &error) < 0;
        copy_put(&copy.file, offset, &before, 2);
    }
    CHECK(refused > 0);
    close(copy.file.fd);
}

static void check_special_files(void)
{
    char folder[] = "/tmp/dtracy-XXXXXX", fifo[64];
    CHECK(mkdtemp(folder));
    snprintf(fifo, sizeof fifo, "%s/fifo", folder);
    CHECK(mkfifo(fifo, 0600) == 0);
    struct object_cache *cache = object_cache_new();
    struct error error;
    const char *paths[] = {fifo, folder, "/dev/null"};
    for (size_t at = 0; at < COUNT_OF(paths); at++) {
        CHECK(!object_open(cache, paths[at], paths[at], &error));
        CHECK_CONTAINS(error.message, "is not a regular file");
    }
    CHECK(!object_open(cache, "configure.ac", "configure.ac", &error));
    CHECK_STRING(error.message, "configure.ac is not an ELF file");
    object_cache_free(cache);
    CHECK(unlink(fifo) == 0 && rmdir(folder) == 0);
}

int main(int count, char **words)
{
    DTRACE_PROBE2(damage, here, count, words);
    struct random random = random_seeded();
    check_notes();
    check_truncation(&random);
    check_mutations(&random);
    check_special_files();
    return 0;
}
