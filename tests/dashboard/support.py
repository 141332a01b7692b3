def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def follow(page, *names):
    for name in names:
        async with page.expect_navigation():
            await link(page, name).first.click()


async def press(page, name, within=None):
    async with page.expect_navigation():
        await button(within or page, name).first.click()


async def confirm(page, name, within=None):
    """Press a button that asks first, and say yes."""
    await button(within or page, name).first.click()
    await press(page, f"Yes, {name.lower()}", within)


def root(page):
    return page.url[: page.url.index("/", len("http://")) + 1]
