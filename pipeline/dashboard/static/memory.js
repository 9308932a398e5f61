// What outlasts a reload of this tab. The token is in each name, since another server may come to use this port.

const nameOf = (key) => `${location.search} ${key}`;

export const recall = (key) => JSON.parse(sessionStorage.getItem(nameOf(key)));
export const remember = (key, value) => sessionStorage.setItem(nameOf(key), JSON.stringify(value));
